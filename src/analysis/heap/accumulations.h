/*
 * The places where paths fan out: the last step that few objects are at, below which a large share
 * of the heap hangs. Paths rather than dominators show them, since what two collections share has
 * no dominator.
 */
#pragma once

#include "analysis/heap/path_tree.h"
#include "analysis/heap/type_roles.h"

enum {
    MAX_ACCUMULATIONS = 20, /* so an accumulation is at least a twentieth of the heap */
    FEW_OBJECTS = 8,
};

/* Three steps of one path, each at or below the one before. */
struct accumulation {
    uint32_t holder; /* what a programmer would name: a list rather than its array; or a root */
    uint32_t fan;    /* where the paths part */
    uint32_t held;   /* what there is so much of; `fan` itself if no type stands out */
};

struct accumulations {
    struct accumulation items[MAX_ACCUMULATIONS];
    size_t count;
};

/* The tree must want every object. */
MUST_USE struct error *accumulations_find(const struct path_tree *tree,
                                          struct accumulations *accumulations);

/* The role of the step's type. Any delegate with several targets counts as an event's handler. */
enum type_role accumulation_step_role(const struct path_tree *tree, uint32_t step);
