#include "output/export/flame.h"

/* A parent always has the lower index. */
static uint32_t common_ancestor(const struct call_tree *tree, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *later = a > b ? &a : &b;
        *later = tree->nodes.items[*later].parent;
    }
    return a;
}

static struct error *add_edges(const struct call_tree *tree, struct flame_edge edge, uint32_t until,
                               flame_edges *edges)
{
    for (; edge.node != until; edge.node = tree->nodes.items[edge.node].parent)
        TRY(vec_push(edges, edge));
    return NULL;
}

struct error *flame_advance(struct flame *flame, const struct call_tree *tree,
                            struct stretch stretch, flame_edges *edges)
{
    uint64_t start = MAX(stretch.start, flame->end);
    uint32_t kept =
        start > flame->end ? CALL_TREE_ROOT : common_ancestor(tree, flame->node, stretch.node);

    edges->count = 0;
    TRY(add_edges(tree, (struct flame_edge){flame->end, flame->node, false}, kept, edges));
    size_t outer = edges->count;
    TRY(add_edges(tree, (struct flame_edge){start, stretch.node, true}, kept, edges));
    for (size_t inner = edges->count; outer + 1 < inner; outer++, inner--) {
        struct flame_edge swapped = edges->items[outer];
        edges->items[outer] = edges->items[inner - 1];
        edges->items[inner - 1] = swapped;
    }
    *flame = (struct flame){start + stretch.length, stretch.node};
    return NULL;
}
