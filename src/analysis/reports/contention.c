/* Time spent waiting for locks. */
#include "analysis/profile/lock_waits.h"
#include "analysis/reports/stacks.h"
#include "analysis/reports/view.h"
#include "base/units.h"

#define LONG_WAIT SECOND
#define MUCH_WAITING_A_SECOND (50 * MILLISECOND)

struct contention {
    struct report report;
    struct profile profile;
    struct breakdown breakdown;
};

static struct contention *contention_of(const struct report *report)
{
    return CONTAINER_OF(report, struct contention, report);
}

static struct error *subscribe(struct report *report)
{
    return profile_init(&contention_of(report)->profile, &contention_metric, report->trace);
}

static void deinit(struct report *report)
{
    profile_deinit(&contention_of(report)->profile);
    breakdown_deinit(&contention_of(report)->breakdown);
}

static const struct lock_sampler *locks_of(const struct report *report)
{
    return lock_sampler_of(contention_of(report)->profile.sampler);
}

/* A deadlock never sends the event that ends a wait. */
static bool is_stuck(const struct report *report, const struct lock_wait *wait)
{
    return wait->is_open && wait->is_picked &&
           elapsed(wait->sample.time, trace_end(report->trace)) >= LONG_WAIT;
}

static size_t count_stuck(const struct report *report)
{
    size_t count = 0;

    vec_for_each (wait, &locks_of(report)->waits)
        count += is_stuck(report, wait);
    return count;
}

static bool is_empty(const struct report *report)
{
    return contention_of(report)->profile.total.samples == 0 && count_stuck(report) == 0;
}

static struct error *conclude(struct report *report)
{
    struct contention *contention = contention_of(report);
    const struct tally *total = &contention->profile.total;
    struct verdict *finding = &report->finding;
    size_t stuck = count_stuck(report);
    struct group worst;

    TRY(breakdown_add_profile(&contention->breakdown, report, &contention->profile, 0));
    TRY(breakdown_heaviest(&contention->breakdown, FIGURE_CULPRIT, &worst));
    add_sentence(&finding->summary, "%s wait%s for a lock, of %s in all; the longest took %s.",
                 human_count(total->samples).text, plural(total->samples),
                 human_duration((int64_t)total->weight).text,
                 human_duration((int64_t)total->heaviest).text);
    if (report_rate(report, total->weight) >= MUCH_WAITING_A_SECOND ||
        total->heaviest >= LONG_WAIT) {
        add_sentence(&finding->concern, "Threads wait for locks for %s of every second.",
                     human_duration((int64_t)report_rate(report, total->weight)).text);
        if (worst.tally.samples > 0)
            add_sentence(&finding->concern, "%s of that is in %s.",
                         human_share(worst.tally.weight, total->weight).text,
                         worst.key.names[FIGURE_CULPRIT]);
    }
    if (stuck > 0)
        add_sentence(&finding->concern,
                     "%zu thread%s had waited for over a second when the trace ended, as in a "
                     "deadlock.",
                     stuck, plural(stuck));
    return NULL;
}

/* clang-format off */
#define AMOUNTS \
    {FIGURE_WEIGHT, {"wait_ms", COLUMN_DURATION, COLUMN_SUMMED}}, \
    {FIGURE_SAMPLES, {"count", COLUMN_COUNT, COLUMN_SUMMED}}, \
    {FIGURE_SHARE, {"percent", COLUMN_PERCENT, COLUMN_SPARE}}, \
    {FIGURE_MEAN, {"mean_ms", COLUMN_DURATION, COLUMN_SPARE}}, \
    {FIGURE_HEAVIEST, {"max_ms", COLUMN_DURATION}}
/* clang-format on */

static struct error *write_table(struct report *report, struct table *table)
{
    static const struct view methods = {"methods", {{FIGURE_LEAF, {"method"}}, AMOUNTS}};
    static const struct view stacks = {"stacks",
                                       {{FIGURE_LEAF, {"method"}}, AMOUNTS, STACK_COLUMN}};

    return breakdown_write(&contention_of(report)->breakdown, report,
                           report->options.by == BY_METHOD ? &methods : &stacks, table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    static const struct column columns[] = {
        {"tid", COLUMN_ID},
        {"since_ms", COLUMN_TIME},
        {"owner_tid", COLUMN_ID},
        {"stack", COLUMN_STACK},
    };
    static const struct table_spec spec = {"stuck", "threads", TABLE_COLUMNS(columns), .top = 10};

    if (count_stuck(report) == 0)
        return NULL;
    TRY(table_remark(table, "\nStill waiting at the end, and not counted above:"));
    TRY(table_begin(table, &spec));
    vec_for_each (wait, &locks_of(report)->waits) {
        struct value cells[] = {value_uint(wait->sample.tid), value_milliseconds(wait->sample.time),
                                value_if(wait->owner > 0, value_uint(wait->owner)), value_null()};
        struct frame_stack stack;
        if (!is_stuck(report, wait))
            continue;
        TRY(metric_frames(&contention_metric, report->trace, wait->sample.site, &stack));
        TRY(report_stack_cell(report, table, stack, &cells[3]));
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

const struct report_kind contention_report = {
    .name = "contention",
    .events = "waits for locks",
    .record_flags = "--clrevents contention",
    .size = sizeof(struct contention),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
