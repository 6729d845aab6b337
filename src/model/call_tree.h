/* Weighted stacks, merged from the root down: what every profile and flame graph is made of. */
#pragma once

#include "model/frame.h"
#include "model/stack_sums.h"

#define NO_STACK_LABEL "[no stack]"
#define SMALL_LABEL "(smaller)"

enum weight_unit {
    WEIGHT_COUNT,
    WEIGHT_BYTES,
    WEIGHT_NANOSECONDS
};

static inline const char *weight_unit_name(enum weight_unit unit)
{
    return unit == WEIGHT_NANOSECONDS ? "nanoseconds" : unit == WEIGHT_BYTES ? "bytes" : "count";
}

/* The root has no frame. It is nobody's child, so its index also stands for "none". */
enum {
    CALL_TREE_ROOT = 0
};

struct call_node {
    uint32_t frame;
    uint32_t parent; /* always a lower index */
    uint32_t first_child;
    uint32_t next_sibling;
    uint64_t self;  /* the weight of the stacks that end here */
    uint64_t count; /* how many samples, objects or events those were */
};

struct call_tree {
    struct frame_table *frames; /* borrowed */
    enum weight_unit unit;
    VEC(struct call_node) nodes;
    struct map children; /* by parent and frame */
};

MUST_USE struct error *call_tree_init(struct call_tree *tree, struct frame_table *frames,
                                      enum weight_unit unit);
void call_tree_deinit(struct call_tree *tree);

/* Moves `node` to its child for the frame, adding that if it is new. */
MUST_USE struct error *call_tree_descend(struct call_tree *tree, uint32_t *node, uint32_t frame);

/* Moves `node` down along a whole stack, from its outermost frame to its leaf. */
MUST_USE struct error *call_tree_follow(struct call_tree *tree, uint32_t *node,
                                        struct frame_stack stack);

/* The node of a stack with its label, or NO_LABEL. With neither, it is NO_STACK_LABEL's. */
MUST_USE struct error *call_tree_place(struct call_tree *tree, struct frame_stack stack,
                                       uint32_t label, uint32_t *node);

static inline void call_tree_weigh(struct call_tree *tree, uint32_t node, uint64_t weight,
                                   uint64_t count)
{
    tree->nodes.items[node].self += weight;
    tree->nodes.items[node].count += count;
}

static inline const struct frame *call_tree_frame(const struct call_tree *tree, uint32_t node)
{
    return frame_get(tree->frames, tree->nodes.items[node].frame);
}

/* The next node in preorder. After the last comes the root again. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node);

/* Frames, leaf first. */
typedef VEC(uint32_t) call_path;

/* Replaces `path` with the stack that ends at the node. */
MUST_USE struct error *call_tree_path(const struct call_tree *tree, uint32_t node, call_path *path);

/* As call_tree_descend(), for a frame that is no code. */
MUST_USE struct error *call_tree_descend_label(struct call_tree *tree, uint32_t *node,
                                               const char *label);

/*
 * Copies the heaviest `max_nodes` nodes to an empty tree, and sums the rest under their parents, as
 * SMALL_LABEL. `places` says where each node went; the caller frees it, also after an error.
 */
MUST_USE struct error *call_tree_copy_heaviest(const struct call_tree *whole, size_t max_nodes,
                                               struct call_tree *tree, uint32_t **places);
