/* The runtime keeps static fields in arrays of its own, and reports just a handle to each. */
#pragma once

#include "model/heap_graph.h"

typedef struct error *static_visitor(void *context, uint32_t object);

/* Visits what the static fields hold that have no name, and puts those arrays into the map. */
MUST_USE struct error *visit_unnamed_statics(const struct heap_graph *graph, struct map *arrays,
                                             static_visitor *visit, void *context);
