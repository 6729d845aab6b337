/* What grew between two dumps of a process, and under which path. */
#pragma once

#include "analysis/heap/owner_path.h"
#include "base/observer.h"
#include "model/table.h"

enum {
    GROWERS_WITH_PATHS = 5
};

struct type_growth {
    const char *type;
    uint64_t count; /* in the new dump */
    uint64_t bytes;
    int64_t count_delta;
    int64_t bytes_delta;
    /* For the top growers, the path under which they grew most, and by how much. Else null. */
    struct value path;
    struct owner_path owner_path;
    int64_t path_count_delta;
    int64_t path_bytes_delta;
};

/* Zero-initialised, it may be deinitialised. */
struct heap_growth {
    VEC(struct type_growth) types; /* those that changed, from most grown to most shrunk */
    struct arena texts;
};

/* Warns if the two are not an earlier and a later heap of one process. */
void heap_warn_if_unrelated(const struct heap_graph *old, const struct heap_graph *new,
                            struct observer *observer);

/* It borrows the names of both graphs. */
MUST_USE struct error *heap_growth_init(struct heap_growth *growth, const struct root_set *old,
                                        const struct root_set *new);
void heap_growth_deinit(struct heap_growth *growth);

MUST_USE struct error *heap_growth_tabulate(const struct heap_growth *growth, struct table *table);
