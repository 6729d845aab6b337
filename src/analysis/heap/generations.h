/* How much of the heap is in each generation, and in the large, pinned and frozen heaps. */
#pragma once

#include "model/heap_graph.h"
#include "model/table.h"

/* `is_wanted` is by object; NULL wants them all. */
MUST_USE struct error *heap_generations_tabulate(const struct heap_graph *graph,
                                                 const bool *is_wanted, struct table *table);
