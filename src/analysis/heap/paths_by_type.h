/*
 * The path tree of one type after another, each just as path_tree_init() makes it for that type,
 * but in time that follows its paths and not the heap.
 */
#pragma once

#include "analysis/heap/path_tree.h"

/* Zero-initialised, it may be deinitialised. */
struct paths_by_type {
    struct path_tree tree;  /* of the latest type */
    VEC(uint32_t) on_paths; /* the objects that it has */

    bool *is_wanted;      /* these three are by object */
    uint32_t *ranks;      /* in the order of the shortest paths */
    uint32_t *next_alike; /* of the same type, or NO_OBJECT */
    uint64_t *rank_bits;  /* all zero between uses */
    uint32_t *firsts;     /* by type */
};

MUST_USE struct error *paths_by_type_init(struct paths_by_type *paths,
                                          const struct shortest_paths *shortest);
void paths_by_type_deinit(struct paths_by_type *paths);

/* If more than `max_objects` are on the type's paths, the tree is left without any. */
MUST_USE struct error *paths_by_type_read(struct paths_by_type *paths, uint32_t type,
                                          size_t max_objects);
