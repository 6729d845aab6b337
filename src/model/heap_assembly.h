/*
 * Makes a heap graph: add classes and objects, push each object's references to `references` in
 * the objects' order, add roots, weak pairs and ranges in any order, and then seal it.
 */
#pragma once

#include "base/limits.h"
#include "model/heap_graph.h"

/* A copy that lives as long as the graph. Equal strings give one pointer. */
static inline MUST_USE struct error *heap_keep_string(struct heap_graph *graph, const char *string,
                                                      const char **kept)
{
    return intern_text(&graph->strings, string, kept);
}

/* The class must be named before the graph is sealed. */
MUST_USE struct error *heap_add_class(struct heap_graph *graph, uint32_t *class);
MUST_USE struct error *heap_name_class(struct heap_graph *graph, uint32_t class, const char *name,
                                       const char *module);

MUST_USE struct error *heap_intern_shape(struct heap_graph *graph, uint32_t class, uint64_t size,
                                         uint32_t *shape);

/* Gives the number to push to `reference_fields`. Equal names have one number. */
MUST_USE struct error *heap_intern_field(struct heap_graph *graph, const char *name,
                                         uint32_t *field);

/* These three are heap_add_object() in parts, for a reader that gets all the addresses first. */
MUST_USE struct error *heap_begin_objects(struct heap_graph *graph);

static inline MUST_USE struct error *heap_add_address(struct heap_graph *graph, uint64_t address)
{
    uint64_t code;

    TRY(address_encode(&graph->address_book, address, &code));
    return packed_push(&graph->object_addresses, code);
}

static inline MUST_USE struct error *
heap_add_object_at_address(struct heap_graph *graph, uint32_t shape, uint64_t references_end)
{
    TRY(check_limit(MAX_HEAP_OBJECTS, heap_object_count(graph) + 1));
    TRY(packed_push(&graph->reference_bounds, references_end));
    graph->bytes += graph->shapes.items[shape].size;
    return packed_push(&graph->object_shapes, shape);
}

/* `references_end` counts the references of this object and of all before it. */
static inline MUST_USE struct error *heap_add_object(struct heap_graph *graph, uint64_t address,
                                                     uint32_t shape, uint64_t references_end)
{
    if (UNLIKELY(heap_object_count(graph) == 0))
        TRY(heap_begin_objects(graph));
    TRY(heap_add_object_at_address(graph, shape, references_end));
    return heap_add_address(graph, address);
}

MUST_USE struct error *heap_add_root(struct heap_graph *graph, uint32_t object,
                                     enum heap_root_kind kind, const char *name);

/* The first reason given stays. */
MUST_USE PRINTF_LIKE(2) struct error *heap_mark_incomplete(struct heap_graph *graph,
                                                           const char *format, ...);

/* Leaves out the references that are NO_OBJECT, and those that were counted but never pushed. */
void heap_drop_missing_references(struct heap_graph *graph);

/* Adds the value of each weak pair to the references of its key. */
MUST_USE struct error *heap_link_weak_pairs(struct heap_graph *graph);

int heap_range_compare(const void *left, const void *right);

/* Puts roots, weak pairs and ranges in their order. */
MUST_USE struct error *heap_seal(struct heap_graph *graph);
