/* How many objects and bytes each type has. */
#pragma once

#include "model/heap_graph.h"

struct type_total {
    uint32_t type;
    uint64_t count;
    uint64_t bytes;
    const char *module; /* a path; the first, if several modules define the type */
};

/* Gives an array to be freed, with an item for each of the graph's types, in their order. */
MUST_USE struct error *heap_type_totals(const struct heap_graph *graph, struct type_total **totals);
