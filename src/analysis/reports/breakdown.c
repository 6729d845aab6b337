#include "analysis/reports/breakdown.h"

#include "analysis/reports/stacks.h"

void breakdown_deinit(struct breakdown *breakdown)
{
    vec_deinit(&breakdown->groups);
}

struct error *breakdown_add(struct breakdown *breakdown, const struct report *report,
                            struct group group)
{
    struct frame_stack *stack = &group.key.stack;
    uint32_t id;

    if (stack->depth > 0) {
        TRY(frame_table_add_stack(report->trace->frames, stack, &id));
        group.key.stack_number = (size_t)id + 1;
        breakdown->has_stacks = true;
        if (!group.key.names[FIGURE_LEAF])
            group.key.names[FIGURE_LEAF] = report_managed_leaf(report, *stack);
        size_t blamed = stack_blame(report->trace->frames, *stack);
        if (blamed < stack->depth)
            group.key.names[FIGURE_CULPRIT] =
                frame_get(report->trace->frames, stack->frames[blamed])->name;
    } else {
        stack->frames = NULL;
        group.key.stack_number = 0;
    }
    return breakdown_borrow(breakdown, &group);
}

struct error *breakdown_borrow(struct breakdown *breakdown, const struct group *group)
{
    tally_add(&breakdown->total, &group->tally);
    return vec_push(&breakdown->groups, *group);
}

struct error *breakdown_pick(const struct breakdown *breakdown, const char *label,
                             struct breakdown *picked)
{
    vec_for_each (group, &breakdown->groups) {
        if (strcmp(group->key.names[FIGURE_LABEL] ?: "", label ?: "") == 0)
            TRY(breakdown_borrow(picked, group));
    }
    return NULL;
}

struct error *breakdown_add_profile(struct breakdown *breakdown, const struct report *report,
                                    const struct profile *profile, unsigned traits)
{
    const struct metric *metric = profile->sampler->metric;

    breakdown->is_approximate |= profile->sampler->is_approximate;
    breakdown->is_of_malloc |= profile->sampler->is_of_malloc;
    breakdown->knows_live |= sampler_knows_fates(profile->sampler);
    vec_for_each (entry, &profile->sums.all) {
        struct group group = {.tally = entry->tally, .site = entry->key.stack};
        if ((entry->tally.traits & traits) != traits)
            continue;
        if (entry->key.label != NO_LABEL)
            group.key.names[FIGURE_LABEL] =
                frame_get(report->trace->frames, entry->key.label)->name;
        TRY(profile_frames(profile, entry, &group.key.stack));
        if (metric == &live_metric)
            group.live = TAKE_AND_RESET(group.tally, group.live);

        /* Every native stack of an allocation begins in the same function of the runtime. */
        const struct frame *leaf = metric_managed_leaf(metric, report->trace, group.key.stack);
        if (leaf && metric->unit == WEIGHT_BYTES)
            group.key.names[FIGURE_LEAF] = leaf->name;
        else if (metric == &wall_metric && group.key.stack.depth > 0)
            group.key.names[FIGURE_LEAF] =
                frame_get(report->trace->frames, group.key.stack.frames[0])->name;
        TRY(breakdown_add(breakdown, report, group));
    }
    return NULL;
}

static int by_weight(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = COMPARE(b->tally.weight, a->tally.weight);

    if (a->tally.weight == 0 && order == 0)
        order = COMPARE(b->tally.samples, a->tally.samples);

    for (size_t i = 0; order == 0 && i < FIGURE_STACK; i++)
        order = strcmp(a->key.names[i] ?: "", b->key.names[i] ?: "");
    for (size_t i = 0; order == 0 && i < MIN(a->key.stack.depth, b->key.stack.depth); i++)
        order = COMPARE(a->key.stack.frames[i], b->key.stack.frames[i]);
    return order ?: COMPARE(a->key.stack.depth, b->key.stack.depth);
}

struct group_key group_key_by(const struct group *group, unsigned figures)
{
    struct group_key key = {0};

    for (size_t i = 0; i < FIGURE_STACK; i++)
        key.names[i] = figures & FIGURE_BIT(i) ? group->key.names[i] : NULL;
    if (figures & FIGURE_BIT(FIGURE_STACK)) {
        key.stack = group->key.stack;
        key.stack_number = group->key.stack_number;
    }
    return key;
}

struct error *breakdown_sum(const struct breakdown *breakdown, unsigned figures, group_list *sums)
{
    CLEANUP(interner_deinit) struct interner names = {0};
    CLEANUP(stack_sums_deinit) struct stack_sums tallies = {0};

    vec_for_each (group, &breakdown->groups) {
        struct group_key key = group_key_by(group, figures);
        struct stack_key by = {(uint32_t)key.stack_number, NO_LABEL};
        uint32_t row;
        TRY(intern(&names, key.names, sizeof(key.names), &by.groups[0]));
        TRY(stack_sums_add(&tallies, by, &group->tally, &row));
        TRY(vec_extend_to(sums, (size_t)row + 1));
        sums->items[row].key = key;
        sums->items[row].tally = tallies.all.items[row].tally;
        tally_add(&sums->items[row].live, &group->live);
    }
    vec_sort(sums, by_weight);
    return NULL;
}

struct error *breakdown_heaviest(const struct breakdown *breakdown, enum figure name,
                                 struct group *heaviest)
{
    CLEANUP(vec_deinit) group_list sums = {0};

    *heaviest = (struct group){0};
    TRY(breakdown_sum(breakdown, FIGURE_BIT(name), &sums));
    vec_for_each (sum, &sums) {
        if (sum->key.names[name] && !heaviest->key.names[name])
            *heaviest = *sum;
    }
    return NULL;
}
