/* fields(ADDRESS [, DEPTH [, HEAP]]): what an object of a core holds, read when a query asks. */
#pragma once

#include "base/pin.h"
#include "jobs/snapshot_input.h"
#include "output/sql/function.h"
#include "snapshot/objects.h"

struct queried_core {
    struct snapshot_input input;
    struct object_reader reader;
};

/* Zero-initialised, it may be deinitialised. */
struct sql_fields {
    struct sql_function function;
    VEC(struct queried_core *) heaps; /* in the order of their numbers; NULL for what is no core */
    struct arena values;
    struct pin pin;
};

MUST_USE struct error *sql_fields_define(struct sql_fields *fields, struct database *database);
void sql_fields_deinit(struct sql_fields *fields);

/* Gives the file the next number. If it is a core, it is opened for good; else `input` is NULL. */
MUST_USE struct error *sql_fields_add_heap(struct sql_fields *fields, struct data_file *file,
                                           const struct symbol_settings *symbols,
                                           struct observer *observer,
                                           struct snapshot_input **input);
