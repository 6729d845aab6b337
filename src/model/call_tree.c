#include "model/call_tree.h"

struct error *call_tree_init(struct call_tree *tree, struct frame_table *frames,
                             enum weight_unit unit)
{
    *tree = (struct call_tree){.frames = frames, .unit = unit};
    return vec_extend_to(&tree->nodes, CALL_TREE_ROOT + 1);
}

void call_tree_deinit(struct call_tree *tree)
{
    vec_deinit(&tree->nodes);
    map_deinit(&tree->children);
}

struct error *call_tree_descend(struct call_tree *tree, uint32_t *node, uint32_t frame)
{
    uint64_t *child;

    TRY_ALLOC(child = map_entry(&tree->children, map_pair(*node, frame)));
    if (*child == CALL_TREE_ROOT) {
        struct call_node added = {
            .frame = frame,
            .parent = *node,
            .next_sibling = tree->nodes.items[*node].first_child,
        };
        TRY(vec_push(&tree->nodes, added));
        *child = tree->nodes.count - 1;
        tree->nodes.items[*node].first_child = (uint32_t)*child;
    }
    *node = (uint32_t)*child;
    return NULL;
}

struct error *call_tree_follow(struct call_tree *tree, uint32_t *node, struct frame_stack stack)
{
    for (size_t i = stack.depth; i-- > 0;)
        TRY(call_tree_descend(tree, node, stack.frames[i]));
    return NULL;
}

struct error *call_tree_place(struct call_tree *tree, struct frame_stack stack, uint32_t label,
                              uint32_t *node)
{
    *node = CALL_TREE_ROOT;
    TRY(call_tree_follow(tree, node, stack));
    if (label != NO_LABEL)
        return call_tree_descend(tree, node, label);
    return stack.depth > 0 ? NULL : call_tree_descend_label(tree, node, NO_STACK_LABEL);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node)
{
    const struct call_node *nodes = tree->nodes.items;

    if (nodes[node].first_child != CALL_TREE_ROOT)
        return nodes[node].first_child;
    while (node != CALL_TREE_ROOT && nodes[node].next_sibling == CALL_TREE_ROOT)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}

struct error *call_tree_path(const struct call_tree *tree, uint32_t node, call_path *path)
{
    for (path->count = 0; node != CALL_TREE_ROOT; node = tree->nodes.items[node].parent)
        TRY(vec_push(path, tree->nodes.items[node].frame));
    return NULL;
}

struct error *call_tree_descend_label(struct call_tree *tree, uint32_t *node, const char *label)
{
    uint32_t frame;

    TRY(frame_label(tree->frames, label, &frame));
    return call_tree_descend(tree, node, frame);
}

struct ranked_node {
    uint64_t total;
    uint32_t node;
};

/* A parent always comes before its children. */
static int heaviest_first(const void *left, const void *right)
{
    const struct ranked_node *a = left, *b = right;

    return COMPARE(b->total, a->total) ?: COMPARE(a->node, b->node);
}

struct error *call_tree_copy_heaviest(const struct call_tree *whole, size_t max_nodes,
                                      struct call_tree *tree, uint32_t **places)
{
    const struct call_node *nodes = whole->nodes.items;
    uint32_t count = (uint32_t)whole->nodes.count;
    CLEANUP(free_pointer) struct ranked_node *ranked = NULL;
    CLEANUP(free_pointer) uint32_t *ranks = NULL;
    uint32_t *copies;

    TRY_ALLOC(ranked = calloc(count, sizeof(*ranked)));
    TRY_ALLOC(ranks = calloc(count, sizeof(*ranks)));
    TRY_ALLOC(*places = copies = calloc(count, sizeof(*copies)));
    for (uint32_t node = count - 1; node > CALL_TREE_ROOT; node--) {
        ranked[node] = (struct ranked_node){ranked[node].total + nodes[node].self, node};
        ranked[nodes[node].parent].total += ranked[node].total;
    }
    qsort(ranked, count, sizeof(*ranked), heaviest_first);
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[ranked[rank].node] = rank;

    for (uint32_t node = CALL_TREE_ROOT + 1; node < count; node++) {
        copies[node] = copies[nodes[node].parent];
        if (ranks[node] <= max_nodes)
            TRY(call_tree_descend(tree, &copies[node], nodes[node].frame));
        else if (ranks[nodes[node].parent] <= max_nodes)
            TRY(call_tree_descend_label(tree, &copies[node], SMALL_LABEL));
        call_tree_weigh(tree, copies[node], nodes[node].self, nodes[node].count);
    }
    return NULL;
}
