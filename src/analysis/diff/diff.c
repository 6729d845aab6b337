#include "analysis/diff/diff.h"

#include "analysis/diff/frame_matches.h"

void diff_deinit(struct diff *diff)
{
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        for (size_t i = 0; i < diff->metric_count; i++)
            stack_sums_deinit(&diff->metrics[i].sides[side].sums);
        vec_for_each (endpoint, &diff->endpoints)
            vec_deinit(&endpoint->durations[side]);
        free(diff->matches[side]);
    }
    vec_deinit(&diff->endpoints);
    interner_deinit(&diff->endpoint_names);
    frame_table_deinit(&diff->frames);
}

struct error *diff_add_tree(struct diff *diff, enum diff_side side, const struct call_tree *tree)
{
    struct diff_samples *samples = &diff->metrics[0].sides[side];
    CLEANUP(vec_deinit) call_path path = {0};

    diff->metric_count = 1;
    diff->metrics[0].unit = tree->unit;
    diff->inputs[side].is_whole_run = true;
    samples->coverage = COVERAGE_ON;
    for (uint32_t node = CALL_TREE_ROOT + 1; node < tree->nodes.count; node++) {
        struct tally tally = {tree->nodes.items[node].self, .samples = 1};
        struct stack_key key = {.label = NO_LABEL};
        TRY(call_tree_path(tree, node, &path));
        vec_for_each (frame, &path)
            TRY(frame_intern(&diff->frames, *frame_get(tree->frames, *frame), frame));
        TRY(frame_table_add_stack(&diff->frames, &(struct frame_stack){path.items, path.count},
                                  &key.stack));
        TRY(stack_sums_add(&samples->sums, key, &tally, NULL));
        tally_add(&samples->total, &tally);
    }
    return NULL;
}

bool diff_has_requests(const struct diff *diff)
{
    return diff->inputs[DIFF_OLD].request_count > 0 && diff->inputs[DIFF_NEW].request_count > 0;
}

struct error *diff_finish(struct diff *diff, enum diff_scale scale)
{
    bool are_runs = diff->inputs[DIFF_OLD].is_whole_run && diff->inputs[DIFF_NEW].is_whole_run;

    diff->scale = scale != SCALE_AUTO       ? scale
                  : diff_has_requests(diff) ? SCALE_REQUEST
                  : are_runs                ? SCALE_RUN
                                            : SCALE_SECOND;
    return match_frames(diff);
}

bool diff_can_compare(const struct diff_metric *metric)
{
    const struct diff_samples *old = &metric->sides[DIFF_OLD], *new = &metric->sides[DIFF_NEW];

    return (old->total.samples > 0 || old->coverage == COVERAGE_ON) &&
           (new->total.samples > 0 || new->coverage == COVERAGE_ON) &&
           old->total.samples + new->total.samples > 0 && old->is_of_malloc == new->is_of_malloc;
}

double diff_exposure(const struct diff *diff, const struct diff_metric *metric, enum diff_side side)
{
    if (diff->scale == SCALE_REQUEST)
        return (double)MAX(diff->inputs[side].request_count, 1);
    return diff->scale == SCALE_SECOND ? (double)MAX(metric->sides[side].duration, 1) / SECOND : 1;
}

const char *diff_scale_suffix(const struct diff *diff)
{
    return diff->scale == SCALE_REQUEST  ? " a request"
           : diff->scale == SCALE_SECOND ? " a second"
                                         : "";
}

struct error *diff_shared_stack(const struct diff *diff, enum diff_side side, uint32_t stack,
                                frame_list *frames)
{
    struct frame_stack own = frame_table_stack(&diff->frames, stack);

    frames->count = 0;
    for (size_t i = 0; i < own.depth; i++)
        TRY(vec_push(frames, diff->matches[side][own.frames[i]]));
    return NULL;
}
