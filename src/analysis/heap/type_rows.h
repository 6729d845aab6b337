/* Which types take the memory? A row for each, the biggest first. */
#pragma once

#include "model/heap_graph.h"
#include "model/table.h"

/* The row for the nodes in which a dump lists its roots, so that the counts add up to its total. */
#define ROOTS_ROW "[roots]"

/* Both arrays are by type, and may be NULL. */
struct types_options {
    const bool *is_match;           /* without it, all types that have objects */
    const uint64_t *retained_bytes; /* adds a column, by which the rows are sorted */
    uint64_t root_nodes;            /* unless it is 0, the count of a last ROOTS_ROW */
};

MUST_USE struct error *heap_types_tabulate(const struct heap_graph *graph,
                                           struct types_options options, struct table *table);
