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

    TRY(frame_intern(tree->frames, (struct frame){label, .kind = FRAME_LABEL}, &frame));
    return call_tree_descend(tree, node, frame);
}
