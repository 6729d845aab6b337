/* The dominator tree as a profile: what each path of types from a root keeps alive. */
#pragma once

#include "analysis/heap/dominators.h"
#include "model/call_tree.h"

#define SHARED_LABEL "(several roots)"
#define DEEP_LABEL "(deeper)"

enum {
    MAX_RETENTION_DEPTH = 64,
    MAX_RETENTION_PATHS = 20000
};

/*
 * Initialises the tree, whose weight is exactly that of the heap. Chains and recursion are folded,
 * and beyond the heaviest `max_paths` paths, the rest are summed under their parents.
 */
MUST_USE struct error *retention_tree(const struct dominator_tree *dominators,
                                      const struct root_set *roots, size_t max_paths,
                                      struct frame_table *frames, struct call_tree *tree);
