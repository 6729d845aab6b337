/*
 * Finds objects by address. A walk gives each page's objects in order, so this needs memory for
 * each page only. Objects that are out of order are found too, through a hash map.
 */
#pragma once

#include "model/heap_graph.h"

/* Consecutive objects, by rising address. */
struct page_objects {
    uint32_t first;
    uint32_t count;
};

/* Zero-initialised, it may be deinitialised. */
struct heap_index {
    const struct heap_graph *graph;
    VEC(struct page_objects) pages; /* as the graph's address book numbers them */
    struct map strays;              /* by code */
};

/* Borrows the graph, which must get no further objects or addresses. */
MUST_USE struct error *heap_index_init(struct heap_index *index, const struct heap_graph *graph);
void heap_index_deinit(struct heap_index *index);

/* NO_OBJECT unless an object starts there. */
uint32_t heap_index_find(const struct heap_index *index, uint64_t address);

/* Turns address codes, of at least four bytes each, into an array of their objects, in place. */
uint32_t *heap_index_resolve(const struct heap_index *index, struct packed codes);
