/*
 * For every object, one path from a root: the shortest from the most telling kind of root that
 * reaches it. So a named static wins over a stack slot or a handle, however near those are.
 *
 * A list or a tree counts as one step. A timer or a token's registration is reached through its own
 * list, and the thread pool's queues come last of all.
 */
#pragma once

#include "analysis/heap/roots.h"
#include "analysis/heap/traits.h"

/* Zero-initialised, it may be deinitialised. */
struct shortest_paths {
    const struct root_set *roots; /* borrowed */
    struct heap_traits traits;
    uint32_t *order;   /* every object, each after its holder */
    uint32_t *holders; /* by object; a root group counts on from the last object */
};

MUST_USE struct error *shortest_paths_init(struct shortest_paths *paths,
                                           const struct root_set *roots);
void shortest_paths_deinit(struct shortest_paths *paths);

/* The object before this one on its path, or NO_OBJECT if a root holds it. */
static inline uint32_t shortest_path_holder(const struct shortest_paths *paths, uint32_t object)
{
    uint32_t holder = paths->holders[object];
    return holder < heap_object_count(paths->roots->graph) ? holder : NO_OBJECT;
}

static inline const struct type_traits *shortest_path_traits(const struct shortest_paths *paths,
                                                             uint32_t object)
{
    return &paths->traits.types[heap_object_type(paths->roots->graph, object)];
}

/* For an object that a root holds: the index of that root's group. */
static inline uint32_t shortest_path_root(const struct shortest_paths *paths, uint32_t object)
{
    return paths->holders[object] - heap_object_count(paths->roots->graph);
}
