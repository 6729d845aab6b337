/* A saved heap: a .gcdump, a core, or a trace that holds a heap walk. */
#pragma once

#include "analysis/heap/roots.h"
#include "base/words.h"
#include "jobs/snapshot_input.h"
#include "symbols/settings.h"

enum {
    ANY_PID = 0
};

/*
 * These two fill an empty graph, which the caller deinitialises even if they fail, and warn if the
 * heap is incomplete or sampled. `symbols` may be NULL.
 */
MUST_USE struct error *heap_load_file(const char *path, uint32_t pid,
                                      const struct symbol_settings *symbols,
                                      struct observer *observer, struct heap_graph *graph);
MUST_USE struct error *heap_read(struct data_file *file, uint32_t pid,
                                 const struct symbol_settings *symbols, struct observer *observer,
                                 struct heap_graph *graph);

/* The same for a core or snapshot whose contents stay at hand. */
MUST_USE struct error *heap_read_contents(struct snapshot_input *input, struct heap_graph *graph);

/* That warning alone, for a graph that was built another way. */
void heap_warn_of_limits(const char *name, const struct heap_graph *graph,
                         struct observer *observer);

/* A heap with its roots. Zero-initialised, it may be deinitialised. */
struct rooted_heap {
    struct heap_graph graph;
    struct root_set roots;
};

/* For a graph that has been loaded. It warns if an incomplete heap has unreachable objects. */
MUST_USE struct error *rooted_heap_find_roots(struct rooted_heap *heap, struct observer *observer);
void rooted_heap_deinit(struct rooted_heap *heap);

/* It is an error if none starts there. */
MUST_USE struct error *find_object_at(const struct heap_graph *graph, uint64_t address,
                                      uint32_t *object);

/* Marks the objects of the types that a glob matches, or else the one at the address. */
MUST_USE struct error *heap_select_objects(const struct heap_graph *graph, const char *type,
                                           uint64_t address, bool **is_wanted);
