/* A heap as it is, in tables that a database can join. */
#pragma once

#include "analysis/heap/dominators.h"
#include "model/table.h"

/* One of several heaps whose rows share the tables. */
struct numbered_heap {
    const struct heap_graph *graph;
    const struct dominator_tree *dominators; /* NULL leaves retained sizes and dominators null */
    uint32_t number;
    uint64_t first_id; /* of its objects */
};

struct heap_table {
    struct table_spec spec;
    /* For a table that has begun. */
    struct error *(*add_rows)(const struct numbered_heap *heap, struct table *table);
};

enum {
    HEAP_TABLE_COUNT = 4
};

/* objects, refs, types and roots. */
extern const struct heap_table heap_tables[HEAP_TABLE_COUNT];
