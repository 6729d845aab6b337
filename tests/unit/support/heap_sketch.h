/* Small heap graphs for tests. Each function fails the test if it cannot do its work. */
#pragma once

#include "model/heap_assembly.h"

/*
 * Adds the next object, at the address 0x1000 * (its number + 1), and returns its number. It may
 * refer to objects that are added later.
 */
uint32_t sketch_object_with(struct heap_graph *graph, const char *type, uint64_t size,
                            const uint32_t *references, size_t count);

/* The same, with the references as further arguments. */
#define sketch_object(graph, type, size, ...)                                                      \
    sketch_object_with(graph, type, size, (const uint32_t[]){0, __VA_ARGS__} + 1,                  \
                       ARRAY_SIZE(((const uint32_t[]){0, __VA_ARGS__})) - 1)

void sketch_root(struct heap_graph *graph, uint32_t object, enum heap_root_kind kind,
                 const char *name);
void sketch_weak_pair(struct heap_graph *graph, uint32_t key, uint32_t value);
/* Names the field of the last object's reference at that index. Call it in their order. */
void sketch_field(struct heap_graph *graph, size_t index, const char *name);

/* Types and statics whose names start with "App." are the user's, and "Lib." a package's. */
void sketch_finish(struct heap_graph *graph);
