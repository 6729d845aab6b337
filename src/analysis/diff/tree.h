/* One metric of a diff as one call tree with two weights: a differential flame graph. */
#pragma once

#include "analysis/diff/diff.h"

/* Zero-initialised, it may be deinitialised. */
struct diff_tree {
    struct call_tree tree; /* over the diff's frames; a node's `self` is the sum of its weights */
    VEC(struct node_weights { uint64_t self[DIFF_SIDES]; }) weights; /* by node */
};

/*
 * The new weights are as they were recorded. The old ones are scaled to as many seconds or requests
 * as the new trace has, so that both stay whole numbers. Labels are the leaves.
 */
MUST_USE struct error *diff_tree_init(struct diff_tree *tree, struct diff *diff,
                                      const struct diff_metric *metric);
void diff_tree_deinit(struct diff_tree *tree);
