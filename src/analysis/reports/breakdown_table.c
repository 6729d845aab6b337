#include "analysis/reports/breakdown_table.h"

#include "analysis/reports/stacks.h"

#define FROM_STACKS                                                                                \
    (FIGURE_BIT(FIGURE_LEAF) | FIGURE_BIT(FIGURE_CULPRIT) | FIGURE_BIT(FIGURE_STACK))

enum {
    STACKS_FOR_PEOPLE = 10
};

static struct value weight_cell(const struct column *column, uint64_t weight)
{
    return column->kind == COLUMN_DURATION ? value_milliseconds((int64_t)weight)
                                           : value_uint(weight);
}

static struct value cell_of(const struct breakdown *breakdown,
                            const struct breakdown_column *column, const struct group *group)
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
        return value_if(group->live.weight > 0 && !breakdown->is_of_malloc,
                        value_uint(tally_age(&group->live)));
    case FIGURE_LEAF:
        return value_text(group->key.names[FIGURE_LEAF] ?: NO_STACK_LABEL);
    case FIGURE_CULPRIT:
        return value_text(group->key.names[FIGURE_CULPRIT] ?: NO_USER_CODE_LABEL);
    default:
        return value_text(group->key.names[column->figure]);
    }
}

static unsigned figures_of(const struct breakdown_table *layout)
{
    unsigned figures = 0;

    for (size_t i = 0; i < MAX_BREAKDOWN_COLUMNS && layout->columns[i].column.name; i++)
        figures |= FIGURE_BIT(layout->columns[i].figure);
    return figures;
}

/* A row sums stacks of the same methods. Its frames have the lines on which all of them agree. */
static struct error *agree_on_lines(const struct breakdown *breakdown, const struct report *report,
                                    unsigned figures, const struct group *sum, uint32_t *frames)
{
    struct frame_stack plain = sum->key.stack;
    bool is_first = true;

    vec_for_each (group, &breakdown->groups) {
        struct group_key key = group_key_by(group, figures);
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
                                const struct breakdown_table *layout, const struct group *sum,
                                const struct table *table, struct value *cell)
{
    CLEANUP(free_pointer) uint32_t *frames = NULL;
    struct frame_stack stack = sum->key.stack;

    if (table_is_for_people(table)) {
        TRY_ALLOC(stack.frames = frames = calloc(stack.depth + 1, sizeof(*frames)));
        TRY(agree_on_lines(breakdown, report, figures_of(layout), sum, frames));
    }
    return report_stack_cell(report, table, stack, cell);
}

static struct error *write_table(const struct breakdown *breakdown, struct report *report,
                                 const struct breakdown_table *layout, size_t top,
                                 struct table *table)
{
    CLEANUP(vec_deinit) group_list sums = {0};
    struct column columns[MAX_BREAKDOWN_COLUMNS];
    struct table_spec spec = {report->kind->name, layout->rows, columns, .top = top};

    for (size_t i = 0; i < MAX_BREAKDOWN_COLUMNS && layout->columns[i].column.name; i++) {
        enum figure figure = layout->columns[i].figure;
        columns[spec.column_count++] = layout->columns[i].column;
        if ((!breakdown->knows_live &&
             (figure == FIGURE_LIVE_WEIGHT || figure == FIGURE_LIVE_AGE)) ||
            (breakdown->is_of_malloc && figure == FIGURE_LIVE_AGE))
            columns[i].flags |= COLUMN_HIDDEN;
    }
    TRY(breakdown_sum(breakdown, figures_of(layout), &sums));
    TRY(table_begin(table, &spec));
    vec_for_each (sum, &sums) {
        struct value cells[MAX_BREAKDOWN_COLUMNS];
        for (size_t i = 0; i < spec.column_count; i++) {
            cells[i] = cell_of(breakdown, &layout->columns[i], sum);
            if (layout->columns[i].figure == FIGURE_STACK && table_shows_next(table))
                TRY(stack_cell(breakdown, report, layout, sum, table, &cells[i]));
        }
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *breakdown_write(const struct breakdown *breakdown, struct report *report,
                              const struct breakdown_table *layout, struct table *table)
{
    return write_table(breakdown, report, layout,
                       figures_of(layout) & FIGURE_BIT(FIGURE_STACK) ? STACKS_FOR_PEOPLE : 0,
                       table);
}

struct error *breakdown_append(const struct breakdown *breakdown, struct report *report,
                               const char *title, const struct breakdown_table *layout, size_t top,
                               struct table *table)
{
    if (breakdown->groups.count == 0 ||
        (figures_of(layout) & FROM_STACKS && !breakdown->has_stacks))
        return NULL;
    TRY(table_remark(table, "\n%s:", title));
    return write_table(breakdown, report, layout, top, table);
}
