#include "analysis/viewer/diff_summary.h"

#include <stdio.h>

#include "analysis/diff/report.h"
#include "analysis/diff/tree.h"
#include "analysis/viewer/section.h"
#include "analysis/viewer/tree_tables.h"

enum {
    MAX_ROWS = 2000,
    MAX_NODES = 40000,
};

static const char *name_of(const struct diff_metric *metric)
{
    return metric ? metric->metric->name : "requests";
}

static struct error *write_weights(const struct diff_tree *whole, const uint32_t *places,
                                   size_t count, struct table *table)
{
    static const struct column columns[] = {{"old", COLUMN_COUNT}, {"new", COLUMN_COUNT}};
    static const struct table_spec spec = {"weights", "nodes", TABLE_COLUMNS(columns)};
    CLEANUP(free_pointer) struct node_weights *sums = NULL;

    TRY_ALLOC(sums = calloc(count, sizeof(*sums)));
    for (size_t node = 0; node < whole->weights.count; node++) {
        for (enum diff_side side = 0; side < DIFF_SIDES; side++)
            sums[places[node]].self[side] += whole->weights.items[node].self[side];
    }
    TRY(table_begin(table, &spec));
    for (size_t node = 0; node < count; node++)
        TRY(table_row(table, (struct value[]){value_uint(sums[node].self[DIFF_OLD]),
                                              value_uint(sums[node].self[DIFF_NEW])}));
    return table_end(table);
}

static struct error *write_tree(struct diff *diff, const struct diff_metric *metric,
                                struct table *table)
{
    CLEANUP(diff_tree_deinit) struct diff_tree whole = {0};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(free_pointer) uint32_t *places = NULL;

    TRY(diff_tree_init(&whole, diff, metric));
    TRY(call_tree_init(&tree, &diff->frames, metric->unit));
    TRY(call_tree_copy_heaviest(&whole.tree, MAX_NODES, &tree, &places));
    TRY(call_tree_tabulate(&tree, "tree", table));
    return write_weights(&whole, places, tree.nodes.count, table);
}

static struct error *write_metric(struct diff *diff, const struct diff_metric *metric,
                                  struct table *page)
{
    const struct diff_report_options options = {.changes.threshold = -1, .shows_all = true};
    CLEANUP(section_deinit) struct section section;
    char name[32];

    snprintf(name, sizeof(name), "changes_%s", name_of(metric));
    section_init(&section, name, page);
    section.prose.row_cap = MAX_ROWS;
    TRY(diff_report_write(diff, metric, &options, &section.prose));
    TRY(section_write_remarks(&section));
    return metric ? write_tree(diff, metric, &section.rows) : NULL;
}

struct error *diff_summary_write(struct diff *diff, const char *old_name, struct table *page)
{
    static const struct column columns[] = {{"metric"}, {"baseline"}};
    static const struct table_spec spec = {"changes", "metrics", TABLE_COLUMNS(columns)};
    const struct diff_metric *shown[MAX_DIFF_METRICS + 1];
    size_t count = 0;

    for (size_t i = 0; i < diff->metric_count; i++) {
        if (diff_can_compare(&diff->metrics[i]))
            shown[count++] = &diff->metrics[i];
    }
    if (diff_has_requests(diff))
        shown[count++] = NULL;
    for (size_t i = 0; i < count; i++)
        TRY(write_metric(diff, shown[i], page));

    TRY(table_begin(page, &spec));
    for (size_t i = 0; i < count; i++)
        TRY(table_row(page, (struct value[]){value_text(name_of(shown[i])), value_text(old_name)}));
    return table_end(page);
}
