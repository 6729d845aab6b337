/*
 * The places where paths fan out: the last step that few objects are at, below which much memory
 * hangs. Paths rather than dominators show them, since what two collections share has no dominator.
 */
#pragma once

#include "analysis/heap/path_tree.h"

enum {
    MAX_ACCUMULATIONS = 64
};

/* Three steps of one path, each at or below the one before. */
struct accumulation {
    uint32_t holder; /* what a programmer would name: a list rather than its array; or a root */
    uint32_t top;    /* where its own objects begin: the holder, unless that holds others too */
    uint32_t held;   /* what there is so much of; `top` itself if no type stands out */
};

/* What a step is to an accumulation. They are numbered from 1, and 0 is none. */
struct membership {
    uint8_t number; /* of the nearest one at or above it */
    bool is_core;   /* its objects count for that, even if others refer to them too */
};

/* Zero-initialised, it may be deinitialised. */
struct accumulations {
    struct accumulation items[MAX_ACCUMULATIONS];
    size_t count;
    struct membership *members; /* by step */
};

/*
 * The tree must want every object. `weights` is by step, and NULL weighs each by its bytes. An
 * accumulation has at least `least` of that weight.
 */
MUST_USE struct error *accumulations_init(struct accumulations *accumulations,
                                          const struct path_tree *tree, const uint64_t *weights,
                                          uint64_t least);
void accumulations_deinit(struct accumulations *accumulations);
