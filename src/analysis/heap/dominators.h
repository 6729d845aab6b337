/*
 * What would be freed if an object went. An object dominates, or retains, those that every path
 * from the roots reaches through it.
 *
 * The tree is stored in preorder, and an object is known by its place in that order. So all that an
 * object retains lies right after it, and no walk of the tree needs a stack.
 */
#pragma once

#include "analysis/heap/roots.h"

/* The place of the heap as a whole, which is no object. */
enum {
    WHOLE_HEAP = 0
};

/* Zero-initialised, it may be deinitialised. */
struct dominator_tree {
    const struct heap_graph *graph; /* borrowed */
    uint32_t *objects;              /* by place */
    uint32_t *ends;                 /* by place: the first later place that it does not retain */
    struct packed bytes_before;     /* by place, and one more: the size of all earlier objects */
    uint32_t first_unreachable;     /* no root leads to this place, or to any later one */
};

/* Takes O(m log n) time whatever the graph's shape. */
MUST_USE struct error *dominator_tree_init(struct dominator_tree *tree,
                                           const struct root_set *roots);
void dominator_tree_deinit(struct dominator_tree *tree);

/* One more than the last place. */
static inline uint32_t dominator_tree_end(const struct dominator_tree *tree)
{
    return tree->ends[WHOLE_HEAP];
}

static inline uint32_t dominator_type(const struct dominator_tree *tree, uint32_t place)
{
    return heap_object_type(tree->graph, tree->objects[place]);
}

static inline uint64_t dominator_own_bytes(const struct dominator_tree *tree, uint32_t place)
{
    return packed_get(&tree->bytes_before, place + 1) - packed_get(&tree->bytes_before, place);
}

/* Both of these count the object itself. */
static inline uint64_t dominator_retained_bytes(const struct dominator_tree *tree, uint32_t place)
{
    return packed_get(&tree->bytes_before, tree->ends[place]) -
           packed_get(&tree->bytes_before, place);
}

static inline uint32_t dominator_retained_count(const struct dominator_tree *tree, uint32_t place)
{
    return tree->ends[place] - place;
}

static inline bool dominator_retains(const struct dominator_tree *tree, uint32_t place,
                                     uint32_t other)
{
    return place <= other && other < tree->ends[place];
}

/* The root that refers straight to the object, or the group of the unreachable; else NULL. */
static inline const struct root_group *
dominator_root(const struct dominator_tree *tree, const struct root_index *index, uint32_t place)
{
    return place >= tree->first_unreachable ? vec_last(&index->roots->groups)
                                            : root_index_find(index, tree->objects[place]);
}

static inline uint64_t dominator_address(const struct dominator_tree *tree, uint32_t place)
{
    return heap_object_address(tree->graph, tree->objects[place]);
}

/* Declares `child` as the place of each object whose immediate dominator is at `place`. */
#define dominator_for_each_child(child, tree, place)                                               \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (uint32_t child = (place) + 1; child < (tree)->ends[place]; child = (tree)->ends[child])

/* These two may look at every place. The whole heap has no parent. */
uint32_t dominator_place_of(const struct dominator_tree *tree, uint32_t object);
uint32_t dominator_parent_of(const struct dominator_tree *tree, uint32_t place);

/*
 * For each type, what its instances retain; one that another of its type retains is not counted
 * again. The caller frees the array.
 */
MUST_USE struct error *dominator_retained_by_type(const struct dominator_tree *tree,
                                                  uint64_t **bytes);
