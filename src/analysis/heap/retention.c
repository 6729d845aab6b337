#include "analysis/heap/retention.h"

/* The objects before the place `end` lie under this node. */
struct scope {
    uint32_t end;
    uint32_t node;
};

struct folder {
    const struct dominator_tree *dominators;
    struct root_index roots;
    struct call_tree tree;
    struct map steps; /* where a node and a type lead */
    VEC(struct scope) scopes;
};

static void folder_deinit(struct folder *folder)
{
    root_index_deinit(&folder->roots);
    call_tree_deinit(&folder->tree);
    map_deinit(&folder->steps);
    vec_deinit(&folder->scopes);
}

/*
 * A type that follows itself stays where it is. One that comes a third time goes back to its second
 * place, since only then is it surely recursion, and not merely a list in a list.
 */
static struct error *descend(struct call_tree *tree, uint32_t *node, struct frame type)
{
    uint32_t frame, nearest = CALL_TREE_ROOT;
    size_t depth = 0, repeats = 0;

    TRY(frame_intern(tree->frames, type, &frame));
    for (uint32_t at = *node; at != CALL_TREE_ROOT; at = tree->nodes.items[at].parent, depth++) {
        if (tree->nodes.items[at].frame == frame && repeats++ == 0)
            nearest = at;
    }
    if (depth >= MAX_RETENTION_DEPTH || nearest == *node)
        return NULL;
    if (repeats > 1) {
        *node = nearest;
        return NULL;
    }
    return depth + 1 < MAX_RETENTION_DEPTH ? call_tree_descend(tree, node, frame)
                                           : call_tree_descend_label(tree, node, DEEP_LABEL);
}

static struct error *find_node(struct folder *folder, uint32_t place, uint32_t *node)
{
    const struct dominator_tree *dominators = folder->dominators;
    uint32_t type = dominator_type(dominators, place);
    uint64_t *step;

    *node = folder->scopes.count > 0 ? vec_last(&folder->scopes)->node : CALL_TREE_ROOT;
    if (*node == CALL_TREE_ROOT) {
        const struct root_group *root = dominator_root(dominators, &folder->roots, place);
        TRY(call_tree_descend_label(&folder->tree, node, root ? root->label : SHARED_LABEL));
    }
    TRY_ALLOC(step = map_entry(&folder->steps, map_pair(*node, type)));
    if (*step == CALL_TREE_ROOT) {
        TRY(descend(&folder->tree, node,
                    (struct frame){heap_type_name(dominators->graph, type), .kind = FRAME_LABEL,
                                   .owner = heap_type_owner(dominators->graph, type)}));
        *step = *node;
    }
    *node = (uint32_t)*step;
    return NULL;
}

static void leave_scopes(struct folder *folder, uint32_t place)
{
    while (folder->scopes.count > 0 && vec_last(&folder->scopes)->end <= place)
        folder->scopes.count--;
}

static struct error *fold(struct folder *folder)
{
    const struct dominator_tree *dominators = folder->dominators;

    for (uint32_t place = WHOLE_HEAP + 1; place < dominator_tree_end(dominators); place++) {
        uint32_t node;
        leave_scopes(folder, place);
        TRY(find_node(folder, place, &node));
        call_tree_weigh(&folder->tree, node, dominator_own_bytes(dominators, place), 1);
        /* A scope that ends with this one is of no more use, so a long list needs only one. */
        leave_scopes(folder, dominators->ends[place]);
        TRY(vec_push(&folder->scopes, (struct scope){dominators->ends[place], node}));
    }
    return NULL;
}

struct error *retention_tree(const struct dominator_tree *dominators, const struct root_set *roots,
                             size_t max_paths, struct frame_table *frames, struct call_tree *tree)
{
    CLEANUP(folder_deinit) struct folder folder = {dominators};
    CLEANUP(free_pointer) uint32_t *copies = NULL;

    TRY(call_tree_init(tree, frames, WEIGHT_BYTES));
    TRY(call_tree_init(&folder.tree, frames, WEIGHT_BYTES));
    TRY(root_index_init(&folder.roots, roots));
    TRY(fold(&folder));
    return call_tree_copy_heaviest(&folder.tree, max_paths, tree, &copies);
}
