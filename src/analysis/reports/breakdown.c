#include "analysis/reports/breakdown.h"

#define BIT(figure) (1U << (figure))
#define FROM_STACKS (BIT(FIGURE_LEAF) | BIT(FIGURE_CULPRIT) | BIT(FIGURE_STACK))

typedef VEC(struct group) group_list;

void breakdown_deinit(struct breakdown *breakdown)
{
    vec_deinit(&breakdown->groups);
    interner_deinit(&breakdown->stacks);
}

struct error *breakdown_add(struct breakdown *breakdown, const struct report *report,
                            struct group group)
{
    struct frame_stack *stack = &group.key.stack;
    uint32_t id;

    if (stack->depth > 0) {
        TRY(frame_stack_intern(&breakdown->stacks, stack, &id));
        if (!group.key.names[FIGURE_LEAF])
            group.key.names[FIGURE_LEAF] = report_managed_leaf(report, *stack);
        group.key.names[FIGURE_CULPRIT] = report_culprit(report, *stack);
    } else {
        stack->frames = NULL;
    }
    tally_add(&breakdown->total, &group.tally);
    return vec_push(&breakdown->groups, group);
}

struct error *breakdown_add_profile(struct breakdown *breakdown, const struct report *report,
                                    const struct profile *profile, unsigned traits)
{
    const struct metric *metric = profile->sampler->metric;

    breakdown->is_approximate |= profile->sampler->is_approximate;
    breakdown->knows_live |= sampler_knows_fates(profile->sampler);
    vec_for_each (entry, &profile->entries) {
        struct group group = {.tally = entry->tally, .site = entry->site};
        if ((entry->tally.traits & traits) != traits)
            continue;
        if (entry->label != NO_LABEL)
            group.key.names[FIGURE_LABEL] = frame_get(report->trace->frames, entry->label)->name;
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

static struct group_key key_of(const struct group *group, unsigned figures)
{
    struct group_key key = {0};

    for (size_t i = 0; i < FIGURE_STACK; i++)
        key.names[i] = figures & BIT(i) ? group->key.names[i] : NULL;
    if (figures & BIT(FIGURE_STACK))
        key.stack = group->key.stack;
    return key;
}

/* Sums the groups that agree in the figures, and ranks the sums. */
static struct error *merge(const struct breakdown *breakdown, unsigned figures, group_list *sums)
{
    CLEANUP(interner_deinit) struct interner keys = {0};

    vec_for_each (group, &breakdown->groups) {
        struct group_key key = key_of(group, figures);
        uint32_t id;
        TRY(intern(&keys, &key, sizeof(key), &id));
        TRY(vec_extend_to(sums, (size_t)id + 1));
        sums->items[id].key = key;
        tally_add(&sums->items[id].tally, &group->tally);
        tally_add(&sums->items[id].live, &group->live);
    }
    vec_sort(sums, by_weight);
    return NULL;
}

struct error *breakdown_heaviest(const struct breakdown *breakdown, enum figure name,
                                 struct group *heaviest)
{
    CLEANUP(vec_deinit) group_list sums = {0};

    *heaviest = (struct group){0};
    TRY(merge(breakdown, BIT(name), &sums));
    vec_for_each (sum, &sums) {
        if (sum->key.names[name] && !heaviest->key.names[name])
            *heaviest = *sum;
    }
    return NULL;
}

static struct value weight_cell(const struct column *column, uint64_t weight)
{
    return column->kind == COLUMN_DURATION ? value_milliseconds((int64_t)weight)
                                           : value_uint(weight);
}

static struct value cell_of(const struct breakdown *breakdown, const struct view_column *column,
                            const struct group *group)
{
    const struct tally *tally = &group->tally;

    switch (column->figure) {
    case FIGURE_STACK:
        return value_null();
    case FIGURE_WEIGHT:
        return weight_cell(&column->column, tally->weight);
    case FIGURE_SHARE:
        return value_percent(tally->weight, breakdown->total.weight);
    case FIGURE_COUNT:
        return value_if(!(tally->traits & SAMPLE_UNSIZED), value_uint(tally_count(tally)));
    case FIGURE_SAMPLES:
        return value_uint(tally->samples);
    case FIGURE_MEAN:
        return weight_cell(&column->column, tally->weight / MAX(tally->samples, 1));
    case FIGURE_HEAVIEST:
        return weight_cell(&column->column, tally->heaviest);
    case FIGURE_IS_APPROXIMATE:
        return value_bool(breakdown->is_approximate);
    case FIGURE_LIVE_WEIGHT:
        return value_if(breakdown->knows_live, value_uint(MIN(group->live.weight, tally->weight)));
    case FIGURE_LIVE_AGE:
        return value_if(group->live.weight > 0, value_uint(tally_age(&group->live)));
    case FIGURE_LEAF:
    case FIGURE_CULPRIT:
        return value_text(group->key.names[column->figure] ?: NO_STACK_LABEL);
    default:
        return value_text(group->key.names[column->figure]);
    }
}

static unsigned figures_of(const struct view *view)
{
    unsigned figures = 0;

    for (size_t i = 0; i < MAX_VIEW_COLUMNS && view->columns[i].column.name; i++)
        figures |= BIT(view->columns[i].figure);
    return figures;
}

/* A row sums stacks of the same methods. Its frames have the lines on which all of them agree. */
static struct error *agree_on_lines(const struct breakdown *breakdown, const struct report *report,
                                    unsigned figures, const struct group *sum, uint32_t *frames)
{
    struct frame_stack plain = sum->key.stack;
    bool is_first = true;

    vec_for_each (group, &breakdown->groups) {
        struct group_key key = key_of(group, figures);
        struct frame_stack whole;
        if (plain.depth == 0 || memcmp(&key, &sum->key, sizeof(key)) != 0)
            continue;
        TRY(symbolizer_lines(report->trace->symbolizer, group->site, &whole));
        const uint32_t *lined = whole.frames + whole.depth - plain.depth;
        for (size_t i = 0; i < plain.depth; i++)
            frames[i] = is_first || frames[i] == lined[i] ? lined[i] : plain.frames[i];
        is_first = false;
    }
    return NULL;
}

static struct error *stack_cell(const struct breakdown *breakdown, struct report *report,
                                const struct view *view, const struct group *sum,
                                const struct table *table, struct value *cell)
{
    CLEANUP(free_pointer) uint32_t *frames = NULL;
    struct frame_stack stack = sum->key.stack;

    if (table_is_for_people(table)) {
        TRY_ALLOC(stack.frames = frames = calloc(stack.depth + 1, sizeof(*frames)));
        TRY(agree_on_lines(breakdown, report, figures_of(view), sum, frames));
    }
    return report_stack_cell(report, table, stack, cell);
}

static struct error *write_view(const struct breakdown *breakdown, struct report *report,
                                const struct view *view, size_t top, struct table *table)
{
    CLEANUP(vec_deinit) group_list sums = {0};
    struct column columns[MAX_VIEW_COLUMNS];
    struct table_spec spec = {report->kind->name, view->rows, columns, .top = top};

    for (size_t i = 0; i < MAX_VIEW_COLUMNS && view->columns[i].column.name; i++) {
        enum figure figure = view->columns[i].figure;
        columns[spec.column_count++] = view->columns[i].column;
        if (!breakdown->knows_live && (figure == FIGURE_LIVE_WEIGHT || figure == FIGURE_LIVE_AGE))
            columns[i].flags |= COLUMN_HIDDEN;
    }
    TRY(merge(breakdown, figures_of(view), &sums));
    TRY(table_begin(table, &spec));
    vec_for_each (sum, &sums) {
        struct value cells[MAX_VIEW_COLUMNS];
        for (size_t i = 0; i < spec.column_count; i++) {
            cells[i] = cell_of(breakdown, &view->columns[i], sum);
            if (view->columns[i].figure == FIGURE_STACK && table_shows_next(table))
                TRY(stack_cell(breakdown, report, view, sum, table, &cells[i]));
        }
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *breakdown_write(const struct breakdown *breakdown, struct report *report,
                              const struct view *view, struct table *table)
{
    return write_view(breakdown, report, view, figures_of(view) & BIT(FIGURE_STACK) ? 10 : 0,
                      table);
}

struct error *breakdown_append(const struct breakdown *breakdown, struct report *report,
                               const char *title, const struct view *view, size_t top,
                               struct table *table)
{
    if (breakdown->groups.count == 0 ||
        (figures_of(view) & FROM_STACKS && interner_count(&breakdown->stacks) == 0))
        return NULL;
    TRY(table_remark(table, "\n%s:", title));
    return write_view(breakdown, report, view, top, table);
}
