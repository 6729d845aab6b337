#include "analysis/diff/tree.h"

#include <math.h>

static struct error *add_side(struct diff_tree *tree, const struct diff *diff,
                              const struct diff_metric *metric, enum diff_side side)
{
    double factor = diff_exposure(diff, metric, DIFF_NEW) / diff_exposure(diff, metric, side);
    CLEANUP(vec_deinit) frame_list stack = {0};

    vec_for_each (sum, &metric->sides[side].sums.all) {
        uint64_t weight = (uint64_t)fmin(round((double)sum->tally.weight * factor), 0x1p62);
        uint32_t node;
        TRY(diff_shared_stack(diff, side, sum->key.stack, &stack));
        TRY(call_tree_place(&tree->tree, (struct frame_stack){stack.items, stack.count},
                            diff_shared_label(diff, side, sum->key.label), &node));
        TRY(vec_extend_to(&tree->weights, tree->tree.nodes.count));
        tree->weights.items[node].self[side] += weight;
        call_tree_weigh(&tree->tree, node, weight, sum->tally.samples);
    }
    return NULL;
}

struct error *diff_tree_init(struct diff_tree *tree, struct diff *diff,
                             const struct diff_metric *metric)
{
    *tree = (struct diff_tree){0};
    TRY(call_tree_init(&tree->tree, &diff->frames, metric->unit));
    TRY(vec_extend_to(&tree->weights, tree->tree.nodes.count));
    return add_side(tree, diff, metric, DIFF_OLD) ?: add_side(tree, diff, metric, DIFF_NEW);
}

void diff_tree_deinit(struct diff_tree *tree)
{
    call_tree_deinit(&tree->tree);
    vec_deinit(&tree->weights);
}
