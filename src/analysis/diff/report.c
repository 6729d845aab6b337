#include "analysis/diff/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/diff/endpoint_changes.h"
#include "analysis/stack_cell.h"
#include "base/file.h"
#include "base/wording.h"

#define NOTABLE_SHARE 0.2 /* of the total, for a difference that has too few samples to count */

enum {
    ROWS_FOR_PEOPLE = 15,
    FEW_ROWS = 5,
    FEW_SAMPLES = 30,
};

struct writer {
    struct diff *diff;
    const struct diff_report_options *options;
    struct table *table;
    size_t top;
    struct stack_cell stack_cell;
    struct buffer text;
};

static void writer_deinit(struct writer *writer)
{
    stack_cell_deinit(&writer->stack_cell);
    buffer_deinit(&writer->text);
}

void diff_describe_scale(const struct diff *diff, struct buffer *out)
{
    const struct diff_input *old = &diff->inputs[DIFF_OLD], *new = &diff->inputs[DIFF_NEW];

    if (diff->scale != SCALE_REQUEST) {
        buffer_printf(out, "Amounts are for %s: the old trace covers %s, and the new one %s.",
                      diff->scale == SCALE_RUN ? "each whole run" : "each second",
                      human_duration(old->duration).text, human_duration(new->duration).text);
        return;
    }
    buffer_printf(out, "Amounts are for each request: the old trace has %s, and the new one %s.",
                  human_count(old->request_count).text, human_count(new->request_count).text);
    if (endpoint_mix_differs(diff))
        buffer_puts(out, " The mix of endpoints differs, which by itself changes what a request "
                         "costs on average.");
}

static const char *title_of(const struct diff_metric *metric)
{
    if (metric->metric == &cpu_metric)
        return "CPU time";
    if (metric->metric == &wall_metric)
        return "The time of threads, without those that idle,";
    if (metric->metric == &alloc_metric)
        return "Allocation";
    if (metric->metric == &live_metric)
        return "What stayed alive";
    return metric->metric == &contention_metric ? "Waiting for locks" : "The count of exceptions";
}

static struct human human_amount(enum weight_unit unit, double amount)
{
    int64_t whole = llround(fmin(amount, 0x1p62));

    if (unit == WEIGHT_COUNT)
        return human_fraction(amount);
    return unit == WEIGHT_BYTES ? human_bytes((uint64_t)whole) : human_duration(whole);
}

static struct value amount_cell(enum weight_unit unit, double amount)
{
    if (unit == WEIGHT_BYTES && fabs(amount) >= KB && fabs(amount) < 0x1p62)
        return value_int(llround(amount));
    return value_real(unit == WEIGHT_NANOSECONDS ? amount / MILLISECOND : amount);
}

static bool is_shown(const struct writer *writer, enum verdict verdict)
{
    return verdict == VERDICT_CHANGED || writer->options->shows_all;
}

static const char *rows_name(const struct writer *writer)
{
    return writer->options->shows_all ? "rows" : "changes beyond the noise";
}

static struct error *remark_drift(const struct writer *writer, double drift)
{
    return table_remark(writer->table,
                        "Most of it takes %.1f times as long as it did%s, as under another load or "
                        "on another machine. What changed only by that much is left out.",
                        drift,
                        drift >= GREATEST_DRIFT       ? " or longer"
                        : drift <= 1 / GREATEST_DRIFT ? " or less"
                                                      : "");
}

static struct error *remark_total(const struct writer *writer, const struct diff_metric *metric,
                                  const struct changes *changes)
{
    const struct estimate *total = &changes->total.estimate;
    double drift = changes->limits.drift;
    bool has_drifted = changes->total.verdict != VERDICT_NOISE &&
                       fmax(drift, 1 / drift) > 1 + changes->limits.fraction;
    char percent[48] = "";

    if (changes->total.verdict != VERDICT_NOISE && isfinite(estimate_percent(total)))
        snprintf(percent, sizeof(percent), " (%s%s%%)", estimate_delta(total) < 0 ? "-" : "+",
                 human_count((uint64_t)fmin(round(fabs(estimate_percent(total))), 1e9)).text);
    TRY(table_remark(
        writer->table, "\n%s went from %s to %s%s%s.", title_of(metric),
        human_amount(metric->unit, total->amounts[DIFF_OLD]).text,
        human_amount(metric->unit, total->amounts[DIFF_NEW]).text, diff_scale_suffix(writer->diff),
        changes->total.verdict == VERDICT_NOISE ? ", which is within the noise" : percent));
    vec_for_each (change, &changes->all)
        has_drifted |= change->verdict == VERDICT_DRIFT;
    return has_drifted ? remark_drift(writer, drift) : NULL;
}

/* To say only that nothing has changed would be too sure. */
static struct error *remark_doubt(const struct writer *writer, const struct diff_metric *metric,
                                  const struct changes *changes)
{
    const struct change *largest = changes->all.items;
    const double *totals = changes->total.estimate.amounts;

    if (!largest || largest->verdict != VERDICT_NOISE || !largest->name)
        return NULL;

    uint64_t samples = largest->tallies[DIFF_OLD].samples + largest->tallies[DIFF_NEW].samples;
    double size = fabs(estimate_delta(&largest->estimate));
    if (samples >= FEW_SAMPLES || size < changes->limits.amount ||
        size < NOTABLE_SHARE * fmax(totals[DIFF_OLD], totals[DIFF_NEW]))
        return NULL;
    return table_remark(writer->table,
                        "The largest difference, of %s, has only %s sample%s. Longer traces would "
                        "tell whether it is chance.",
                        human_amount(metric->unit, size).text, human_count(samples).text,
                        plural(samples));
}

/* clang-format off */
#define AMOUNT_COLUMNS(amount, delta) \
    {"old", amount}, {"new", amount}, {"delta", delta, COLUMN_SUMMED}, \
    {"percent", COLUMN_PERCENT_DELTA}, {"noise", amount, verdict_flags}, \
    {"verdict", COLUMN_TEXT, verdict_flags}
#define AMOUNT_CELLS(unit, change) \
    amount_cell(unit, (change)->estimate.amounts[DIFF_OLD]), \
    amount_cell(unit, (change)->estimate.amounts[DIFF_NEW]), \
    amount_cell(unit, estimate_delta(&(change)->estimate)), \
    value_real(estimate_percent(&(change)->estimate)), \
    amount_cell(unit, (change)->margin), value_text(verdict_name((change)->verdict))
/* clang-format on */

static struct error *write_change(struct writer *writer, enum weight_unit unit,
                                  const struct change *change)
{
    struct value stack = value_null();
    struct buffer *line = &writer->text;

    buffer_clear(line);
    if (change->line && change->line->line > 0)
        buffer_printf(line, "%s:%" PRIu32, path_base_name(change->line->file), change->line->line);
    TRY(buffer_check(line));
    if (writer->options->changes.by == DIFF_BY_STACK && table_shows_next(writer->table))
        TRY(stack_cell_fill(
            &writer->stack_cell, &writer->diff->frames, change->stack,
            table_is_for_people(writer->table) ? writer->options->frames : ALL_FRAMES, &stack));

    bool is_by_method = writer->options->changes.by == DIFF_BY_METHOD;
    return table_row(
        writer->table,
        (struct value[]){
            AMOUNT_CELLS(unit, change),
            value_text(change->name),
            is_by_method ? value_if(line->size > 0, value_text(buffer_string(line))) : stack,
            value_text(change->cause),
        });
}

static struct error *write_changes(struct writer *writer, enum weight_unit unit,
                                   const struct changes *changes)
{
    static const enum column_kind kinds[][2] = {
        [WEIGHT_COUNT] = {COLUMN_COUNT, COLUMN_COUNT_DELTA},
        [WEIGHT_BYTES] = {COLUMN_BYTES, COLUMN_BYTES_DELTA},
        [WEIGHT_NANOSECONDS] = {COLUMN_DURATION, COLUMN_DURATION_DELTA},
    };
    static const size_t unused_columns[] = {
        [DIFF_BY_METHOD] = 0, [DIFF_BY_LEAF] = 2, [DIFF_BY_TYPE] = 2, [DIFF_BY_STACK] = 1};
    enum diff_grouping by = writer->options->changes.by;
    unsigned verdict_flags = writer->options->shows_all ? 0 : COLUMN_HIDDEN;
    const struct column columns[] = {
        AMOUNT_COLUMNS(kinds[unit][0], kinds[unit][1]),
        {by == DIFF_BY_TYPE || by == DIFF_BY_STACK ? "type" : "method"},
        by == DIFF_BY_STACK ? (struct column){"stack", COLUMN_STACK} : (struct column){"line"},
        {"mostly_in", COLUMN_TEXT, COLUMN_SPARE},
    };
    const struct table_spec spec = {"diff", rows_name(writer), columns,
                                    ARRAY_SIZE(columns) - unused_columns[by], .top = writer->top};

    TRY(table_begin(writer->table, &spec));
    vec_for_each (change, &changes->all)
        TRY(is_shown(writer, change->verdict) ? write_change(writer, unit, change) : NULL);
    return table_end(writer->table);
}

static struct error *write_metric(struct writer *writer, const struct diff_metric *metric)
{
    CLEANUP(changes_deinit) struct changes changes = {0};

    TRY(changes_init(&changes, writer->diff, metric, &writer->options->changes));
    TRY(remark_total(writer, metric, &changes));
    TRY(write_changes(writer, metric->unit, &changes));
    return remark_doubt(writer, metric, &changes);
}

static struct error *write_endpoint(const struct writer *writer,
                                    const struct endpoint_change *change)
{
    const struct diff_endpoint *endpoint = change->endpoint;
    size_t old = endpoint->durations[DIFF_OLD].count, new = endpoint->durations[DIFF_NEW].count;

    return table_row(writer->table, (struct value[]){
                                        AMOUNT_CELLS(WEIGHT_NANOSECONDS, change),
                                        value_text(change->statistic),
                                        value_text(endpoint->name),
                                        value_uint(old),
                                        value_uint(new),
                                        value_percent(MIN(endpoint->failed[DIFF_OLD], old), old),
                                        value_percent(MIN(endpoint->failed[DIFF_NEW], new), new),
                                    });
}

static struct error *remark_unpaired(const struct writer *writer)
{
    size_t counts[DIFF_SIDES] = {0};

    vec_for_each (endpoint, &writer->diff->endpoints) {
        for (enum diff_side side = 0; side < DIFF_SIDES; side++)
            counts[side] += endpoint->durations[side].count > 0 &&
                            endpoint->durations[other_side(side)].count == 0;
    }
    if (counts[DIFF_OLD] + counts[DIFF_NEW] == 0)
        return NULL;
    return table_remark(
        writer->table,
        "Endpoints that only one trace has are left out: %zu in the old, and %zu in the new.",
        counts[DIFF_OLD], counts[DIFF_NEW]);
}

static struct error *write_endpoints(struct writer *writer)
{
    CLEANUP(endpoint_changes_deinit) struct endpoint_changes changes = {0};
    unsigned verdict_flags = writer->options->shows_all ? 0 : COLUMN_HIDDEN;
    unsigned failure_flags = COLUMN_HIDDEN;
    bool has_drifted = false;

    TRY(endpoint_changes_init(&changes, writer->diff, writer->options->changes.threshold));
    vec_for_each (change, &changes.all) {
        failure_flags = change->has_other_failure_rate ? 0 : failure_flags;
        has_drifted |= change->verdict == VERDICT_DRIFT;
    }

    const struct column columns[] = {
        AMOUNT_COLUMNS(COLUMN_DURATION, COLUMN_DURATION_DELTA),
        {"statistic"},
        {"endpoint"},
        {"old_count", COLUMN_COUNT, COLUMN_SPARE},
        {"new_count", COLUMN_COUNT, COLUMN_SPARE},
        {"old_failed", COLUMN_PERCENT, failure_flags},
        {"new_failed", COLUMN_PERCENT, failure_flags},
    };
    const struct table_spec spec = {"diff", rows_name(writer), TABLE_COLUMNS(columns),
                                    .top = writer->top};

    TRY(table_remark(writer->table, "\nThe time of a request, for %zu endpoint%s.",
                     changes.all.count, plural(changes.all.count)));
    TRY(has_drifted ? remark_drift(writer, changes.drift) : NULL);
    TRY(table_begin(writer->table, &spec));
    vec_for_each (change, &changes.all)
        TRY(is_shown(writer, change->verdict) ? write_endpoint(writer, change) : NULL);
    TRY(table_end(writer->table));
    return remark_unpaired(writer);
}

/* The time of threads only repeats what CPU time, locks and endpoints say. */
static struct error *write_others(struct writer *writer, const struct diff_metric *shown)
{
    struct diff *diff = writer->diff;

    writer->top = FEW_ROWS;
    for (size_t i = 0; i < diff->metric_count; i++) {
        const struct diff_metric *metric = &diff->metrics[i];
        if (metric != shown && metric->metric != &wall_metric && diff_can_compare(metric))
            TRY(write_metric(writer, metric));
    }
    return shown && diff_has_requests(diff) ? write_endpoints(writer) : NULL;
}

struct error *diff_report_write(struct diff *diff, const struct diff_metric *metric,
                                const struct diff_report_options *options, struct table *table)
{
    bool is_by_stack = options->changes.by == DIFF_BY_STACK;
    CLEANUP(writer_deinit)
    struct writer writer = {diff, options, table, is_by_stack ? FEW_ROWS : ROWS_FOR_PEOPLE};

    diff_describe_scale(diff, &writer.text);
    TRY(buffer_check(&writer.text));
    TRY(table_remark(table, "%s", buffer_string(&writer.text)));
    TRY(metric ? write_metric(&writer, metric) : write_endpoints(&writer));
    return options->shows_others && table_is_for_people(table) ? write_others(&writer, metric)
                                                               : NULL;
}
