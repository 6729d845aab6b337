/* Time spent waiting for locks. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/deadlocks.h"
#include "analysis/reports/places.h"
#include "analysis/reports/stacks.h"
#include "base/units.h"

#define LONG_WAIT SECOND
#define MUCH_WAITING_A_SECOND (50 * MILLISECOND)
#define HARMFUL_WAITING_A_SECOND (250 * MILLISECOND)

struct contention {
    struct report report;
    struct profile profile;
    struct breakdown breakdown;
    struct stuck_threads stuck;
};

static struct contention *contention_of(const struct report *report)
{
    return CONTAINER_OF(report, struct contention, report);
}

static struct error *subscribe(struct report *report)
{
    TRY(stuck_threads_init(&contention_of(report)->stuck, report->trace));
    return profile_init(&contention_of(report)->profile, &contention_metric, report->trace);
}

static void deinit(struct report *report)
{
    profile_deinit(&contention_of(report)->profile);
    stuck_threads_deinit(&contention_of(report)->stuck);
    breakdown_deinit(&contention_of(report)->breakdown);
}

static bool is_empty(const struct report *report)
{
    const struct contention *contention = contention_of(report);

    return contention->profile.total.samples == 0 && contention->stuck.all.count == 0;
}

static struct error *judge_waits(struct contention *contention)
{
    struct report *report = &contention->report;
    const struct tally *total = &contention->profile.total;
    uint64_t rate = report_rate(report, total->weight);
    struct tally share;
    struct place place;

    if (rate < MUCH_WAITING_A_SECOND && total->heaviest < LONG_WAIT)
        return NULL;
    TRY(place_of_heaviest(report, &contention->breakdown, &place, &share));

    /* Loggers and the runtime's own tracing have locks that any busy service waits for a little. */
    bool is_harmful =
        rate >= (place.method ? HARMFUL_WAITING_A_SECOND : SECOND) || total->heaviest >= LONG_WAIT;
    struct finding finding = finding_at(FINDING_CONTENTION, warning_if(is_harmful), &place);
    finding.is_wait = place.method && rate >= SECOND;
    return findings_add(&report->findings, &finding,
                        "Threads wait for locks for %s of every second, %s of that in %s.",
                        human_duration((int64_t)rate).text,
                        human_share(share.weight, total->weight).text, place.text);
}

static struct error *conclude(struct report *report)
{
    struct contention *contention = contention_of(report);
    const struct tally *total = &contention->profile.total;

    TRY(breakdown_add_profile(&contention->breakdown, report, &contention->profile, 0));
    TRY(stuck_threads_find(&contention->stuck, lock_sampler_of(contention->profile.sampler)));
    size_t stuck = contention->stuck.all.count;
    if (stuck > 0)
        add_sentence(&report->summary, "%zu thread%s still waited at the end.", stuck,
                     plural(stuck));
    if (total->samples > 0)
        add_sentence(&report->summary, "%s wait%s for a lock, of %s in all; the longest took %s.",
                     human_count(total->samples).text, plural(total->samples),
                     human_duration((int64_t)total->weight).text,
                     human_duration((int64_t)total->heaviest).text);
    TRY(judge_stuck_threads(report, &contention->stuck));
    return judge_waits(contention);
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
    static const struct breakdown_table methods = {"methods", {{FIGURE_LEAF, {"method"}}, AMOUNTS}};
    static const struct breakdown_table stacks = {
        "stacks", {{FIGURE_LEAF, {"method"}}, AMOUNTS, STACK_COLUMN}};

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
    const struct stuck_threads *stuck = &contention_of(report)->stuck;

    if (stuck->all.count == 0)
        return NULL;
    TRY(table_remark(table, "\nStill waiting at the end, and not counted above:"));
    TRY(table_begin(table, &spec));
    vec_for_each (thread, &stuck->all) {
        struct value cells[] = {value_uint(thread->tid), value_milliseconds(thread->period.start),
                                value_if(thread->owner > 0, value_uint(thread->owner)),
                                value_null()};
        struct frame_stack stack;
        TRY(metric_lines(&contention_metric, report->trace, thread->site, &stack));
        TRY(report_stack_cell(report, table, stack, &cells[3]));
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

const struct report_kind contention_report = {
    .name = "contention",
    .events = "waits for locks",
    .recorded_with = "the runtime's contention events",
    .ranges = {{CLR_RUNTIME, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct contention),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .always_concludes = true,
    .write = write_table,
    .elaborate = elaborate,
};
