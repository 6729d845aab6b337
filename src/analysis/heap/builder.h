/*
 * Builds a heap graph from the runtime's heap walk, live or recorded.
 *
 * The events of each thread must come in their order, but threads may come in any. It follows the
 * first walk that a generation 2 GC made; failing that, the last of a younger GC. Names may come
 * at any time: types from BulkType, modules from their load or rundown events.
 */
#pragma once

#include "model/dispatch.h"
#include "model/heap_graph.h"
#include "symbols/locator.h"

struct heap_builder;

struct heap_progress {
    uint64_t objects;
    uint64_t references;
    uint64_t bytes;
    uint32_t walks; /* that have begun, the ignored ones included */
    bool has_ended; /* later events only add the names of modules, and the end of the pause */
};

/* It subscribes to the dispatcher, and must outlive its last dispatch. */
MUST_USE struct error *heap_builder_create(struct dispatcher *dispatcher,
                                           struct heap_builder **builder);
void heap_builder_destroy(struct heap_builder *builder);

/* For CLEANUP. */
static inline void heap_builder_cleanup(struct heap_builder **builder)
{
    heap_builder_destroy(*builder);
}

/* Where it looks for the assemblies that complete the names of types and statics. */
struct locator *heap_builder_locator(struct heap_builder *builder);

struct heap_progress heap_builder_progress(const struct heap_builder *builder);

/* Once the walk has ended, does part of heap_builder_finish(), for a caller who has to wait. */
MUST_USE struct error *heap_builder_work_ahead(struct heap_builder *builder);

/*
 * Gives the graph, once, after the last event. A walk that has gaps or no end gives an incomplete
 * graph; no walk at all is an error. `catalog` and `source` fill in the graph's origin.
 */
MUST_USE struct error *heap_builder_finish(struct heap_builder *builder,
                                           const struct catalog *catalog,
                                           const struct source_info *source,
                                           struct heap_graph *graph);
