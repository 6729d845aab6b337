/* The threads of a trace, numbered as they are met. */
#pragma once

#include "model/dispatch.h"
#include "model/table.h"
#include "symbols/modules.h"

/* Zero-initialised, it is empty. */
struct lanes {
    VEC(struct lane) all;
    struct map numbers; /* by thread */
    struct arena names;
    struct module_list modules; /* for the programs of processes that have no name */
    bool is_full;               /* so the later threads of each process share a lane */
};

void lanes_deinit(struct lanes *lanes);

/* Subscribes to the events that name threads and programs. */
MUST_USE struct error *lanes_subscribe(struct lanes *lanes, struct dispatcher *dispatcher);

MUST_USE struct error *lanes_find(struct lanes *lanes, uint32_t process, uint64_t tid,
                                  uint32_t *number);

/* The tables `processes` and `lanes`, whose rows are in the order of their numbers. */
MUST_USE struct error *lanes_write(const struct lanes *lanes, const struct catalog *catalog,
                                   struct table *table);
