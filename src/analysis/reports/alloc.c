/* What was allocated, and where. */
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/places.h"
#include "base/units.h"

#define HIGH_RATE (200 * MB)
#define HIGH_LARGE_RATE (1 * MB)
#define HARMFUL_LARGE_RATE (10 * MB)

struct alloc {
    struct report report;
    struct profile profile;
    struct profile live;
    struct breakdown breakdown;
};

static struct alloc *alloc_of(const struct report *report)
{
    return CONTAINER_OF(report, struct alloc, report);
}

static struct error *subscribe(struct report *report)
{
    TRY(profile_init(&alloc_of(report)->live, &live_metric, report->trace));
    return profile_init(&alloc_of(report)->profile, &alloc_metric, report->trace);
}

static void deinit(struct report *report)
{
    profile_deinit(&alloc_of(report)->profile);
    profile_deinit(&alloc_of(report)->live);
    breakdown_deinit(&alloc_of(report)->breakdown);
}

static bool is_empty(const struct report *report)
{
    return alloc_of(report)->profile.total.samples == 0;
}

/* The agent samples neither while it is loaded nor while it walks the heap. */
static int64_t sampled_time(const struct alloc *alloc)
{
    return MIN(trace_duration(alloc->report.trace),
               alloc->live.sampler->followed_time ?: INT64_MAX);
}

static uint64_t rate_of(const struct alloc *alloc, uint64_t bytes)
{
    return per_second(bytes, sampled_time(alloc));
}

static uint64_t large_bytes(const struct profile *profile)
{
    uint64_t bytes = 0;

    vec_for_each (entry, &profile->sums.all)
        bytes += entry->tally.traits & SAMPLE_LARGE ? entry->tally.weight : 0;
    return bytes;
}

/* Any busy service allocates much. It is a fault if most of that is one type from one method. */
static struct error *judge_rate(struct alloc *alloc, uint64_t total)
{
    struct report *report = &alloc->report;
    struct group type;
    struct tally share;
    struct place place;

    if (rate_of(alloc, total) < HIGH_RATE)
        return NULL;
    TRY(breakdown_heaviest(&alloc->breakdown, FIGURE_LABEL, &type));
    TRY(place_of_heaviest(report, &alloc->breakdown, &place, &share));

    bool has_one_cause = place.method && MIN(share.weight, type.tally.weight) >= total / 2;
    struct finding finding = finding_at(FINDING_ALLOCATION, warning_if(has_one_cause), &place);
    finding.next.options = reword("by stack");
    return findings_add(&report->findings, &finding,
                        "It allocates %s a second, %s of it as %s, and %s of it in %s.",
                        human_bytes(rate_of(alloc, total)).text,
                        human_share(type.tally.weight, total).text, type.key.names[FIGURE_LABEL],
                        human_share(share.weight, total).text, place.text);
}

static struct error *judge_large_objects(struct alloc *alloc, uint64_t bytes)
{
    CLEANUP(breakdown_deinit) struct breakdown large = {0};
    struct report *report = &alloc->report;
    uint64_t rate = rate_of(alloc, bytes);
    struct tally share;
    struct place place;

    if (rate < HIGH_LARGE_RATE)
        return NULL;
    TRY(breakdown_add_profile(&large, report, &alloc->profile, SAMPLE_LARGE));
    TRY(place_of_heaviest(report, &large, &place, &share));

    struct finding finding =
        finding_at(FINDING_ALLOCATION, warning_if(rate >= HARMFUL_LARGE_RATE), &place);
    finding.next.options = reword("for large objects");
    return findings_add(&report->findings, &finding,
                        "%s a second go to the large object heap, which only full collections "
                        "free; %s of that is allocated in %s.",
                        human_bytes(rate).text, human_share(share.weight, bytes).text, place.text);
}

static void summarise_native(struct alloc *alloc, uint64_t total)
{
    struct buffer *summary = &alloc->report.summary;
    uint64_t left = alloc->live.total.weight;

    add_sentence(summary, "About %s of native memory allocated in %s, or %s a second.",
                 human_bytes(total).text, human_duration(sampled_time(alloc)).text,
                 human_bytes(rate_of(alloc, total)).text);
    if (alloc->breakdown.knows_live)
        add_sentence(summary, "Not freed: %s.", left > 0 ? human_bytes(left).text : "none");
}

static struct error *conclude(struct report *report)
{
    struct alloc *alloc = alloc_of(report);
    uint64_t total = alloc->profile.total.weight;
    uint64_t large = large_bytes(&alloc->profile);
    unsigned traits = report->options.only_large ? SAMPLE_LARGE : 0;

    TRY(breakdown_add_profile(&alloc->breakdown, report, &alloc->profile, traits));
    TRY(breakdown_add_profile(&alloc->breakdown, report, &alloc->live, traits));
    if (alloc->profile.sampler->is_of_malloc) {
        summarise_native(alloc, total);
        return NULL;
    }
    add_sentence(
        &report->summary, "About %s allocated in %s, or %s a second; %s of it in large objects.",
        human_bytes(total).text, human_duration(sampled_time(alloc)).text,
        human_bytes(rate_of(alloc, total)).text, large > 0 ? human_bytes(large).text : "none");
    if (alloc->breakdown.knows_live)
        add_sentence(&report->summary, "Still alive after a collection: %s.",
                     alloc->live.total.weight ? human_bytes(alloc->live.total.weight).text
                                              : "none");
    if (!report->options.only_large)
        TRY(judge_rate(alloc, total));
    return judge_large_objects(alloc, large);
}

/* clang-format off */
#define AMOUNTS \
    {FIGURE_WEIGHT, {"bytes", COLUMN_BYTES, COLUMN_SUMMED}}, \
    {FIGURE_COUNT, {"count", COLUMN_COUNT, COLUMN_SUMMED}}, \
    {FIGURE_SHARE, {"percent", COLUMN_PERCENT, COLUMN_SPARE}}, \
    {FIGURE_LIVE_WEIGHT, {"live_bytes", COLUMN_BYTES, COLUMN_SUMMED}}, \
    {FIGURE_LIVE_AGE, {"age", COLUMN_COUNT}}, \
    {FIGURE_SAMPLES, {"samples", COLUMN_COUNT, COLUMN_SPARE}}, \
    {FIGURE_IS_APPROXIMATE, {"approximate", COLUMN_ID, COLUMN_HIDDEN}}
/* clang-format on */

static const struct breakdown_table layouts[] = {
    [BY_TYPE] = {"types", {{FIGURE_LABEL, {"type"}}, AMOUNTS}},
    [BY_METHOD] = {"methods", {{FIGURE_LEAF, {"method"}}, AMOUNTS}},
    [BY_STACK] = {"stacks", {{FIGURE_LABEL, {"type"}}, AMOUNTS, STACK_COLUMN}},
};

static struct error *write_table(struct report *report, struct table *table)
{
    return breakdown_write(&alloc_of(report)->breakdown, report,
                           &layouts[report->options.by ?: BY_TYPE], table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    struct alloc *alloc = alloc_of(report);

    if (report->options.by != BY_STACK)
        TRY(breakdown_append(&alloc->breakdown, report, "The stacks that allocated most",
                             &layouts[BY_STACK], 3, table));
    TRY(report_remark_unfollowed(alloc->live.sampler->unfollowed, table));
    return table_remark(table, "\n%s", alloc->profile.sampler->caveat);
}

const struct report_kind alloc_report = {
    .name = "alloc",
    .events = "allocation events",
    .recorded_with = "the profile alloc",
    .ranges = ALLOCATION_RANGES,
    .size = sizeof(struct alloc),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
