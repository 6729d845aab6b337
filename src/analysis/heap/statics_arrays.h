/* The runtime keeps static fields in arrays of its own, and reports just a handle to each. */
#pragma once

#include "model/heap_graph.h"

static inline bool is_named_static(const struct heap_root *root)
{
    return (root->kind == ROOT_STATIC || root->kind == ROOT_THREAD_STATIC) && *root->name;
}

typedef struct error *static_visitor(void *context, uint32_t object);

/* Visits what the static fields hold that have no name, and puts those arrays into the map. */
MUST_USE struct error *visit_unnamed_statics(const struct heap_graph *graph, struct map *arrays,
                                             static_visitor *visit, void *context);
