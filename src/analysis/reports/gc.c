/* Garbage collections: each one, their pauses, and what triggered them. */
#include "analysis/collections.h"
#include "analysis/durations.h"
#include "analysis/gc_allocation.h"
#include "analysis/reports/places.h"
#include "analysis/reports/view.h"
#include "base/match.h"
#include "base/units.h"

#define LONG_PAUSE (100 * MILLISECOND)
#define HARMFUL_PAUSE (250 * MILLISECOND)
#define MUCH_PAUSING_A_SECOND (50 * MILLISECOND)
#define HARMFUL_PAUSING_A_SECOND (100 * MILLISECOND)
#define MUCH_GROWTH (64 * MB)

enum {
    MANY_COLLECTIONS = 5
};

struct generation_totals {
    struct tally pauses; /* a sample for each collection */
    uint64_t background;
    uint64_t induced;
    uint64_t promoted;
};

struct gc {
    struct report report;
    struct collections collections;
    VEC(struct collection) picked;
    duration_list pauses;
    bool is_allocated_low; /* of any that is picked */
    struct generation_totals generations[OLDEST_GENERATION + 1];
    struct breakdown triggers;
};

static struct gc *gc_of(const struct report *report)
{
    return CONTAINER_OF(report, struct gc, report);
}

static struct error *subscribe(struct report *report)
{
    return collections_init(&gc_of(report)->collections, report->trace);
}

static void deinit(struct report *report)
{
    struct gc *gc = gc_of(report);

    collections_deinit(&gc->collections);
    vec_deinit(&gc->picked);
    vec_deinit(&gc->pauses);
    breakdown_deinit(&gc->triggers);
}

static bool is_empty(const struct report *report)
{
    vec_for_each (collection, &gc_of(report)->collections.all) {
        if (collection->is_picked)
            return false;
    }
    return true;
}

static struct error *add_collection(struct gc *gc, const struct collection *collection)
{
    struct generation_totals *totals = &gc->generations[collection->generation];
    struct group trigger = {.tally = {(uint64_t)collection->pause, (uint64_t)collection->pause, 1}};

    tally_add(&totals->pauses, &trigger.tally);
    totals->background += collection->kind == COLLECTION_BACKGROUND;
    totals->induced += starts_with(collection->reason, "Induced");
    totals->promoted += collection->promoted;
    trigger.key.names[FIGURE_LABEL] = collection->reason;
    trigger.site = collection->site;
    TRY(symbolizer_frames(gc->report.trace->symbolizer, collection->site, &trigger.key.stack));
    TRY(breakdown_add(&gc->triggers, &gc->report, trigger));
    return vec_push(&gc->picked, *collection);
}

static int64_t pause_at(const struct gc *gc, size_t percent)
{
    return durations_percentile(&gc->pauses, percent);
}

/* Each process has a rate of its own, over the time that its collections bracket. */
static struct error *find_allocation_rate(const struct gc *gc, uint64_t *bytes, uint64_t *rate)
{
    struct allocated {
        uint64_t bytes;
        uint64_t time;
    };
    CLEANUP(vec_deinit) VEC(struct allocated) processes = {0};

    vec_for_each (collection, &gc->picked) {
        TRY(vec_extend_to(&processes, (size_t)collection->process + 1));
        if (collection->has_allocated) {
            processes.items[collection->process].bytes += collection->allocated;
            processes.items[collection->process].time += (uint64_t)collection->allocated_in;
        }
    }
    *bytes = *rate = 0;
    vec_for_each (process, &processes) {
        *bytes += process->bytes;
        *rate += per_second(process->bytes, (int64_t)process->time);
    }
    return NULL;
}

/* The runtime's last attempt before it throws is a full collection with such a reason. */
static bool is_last_resort(const struct collection *collection)
{
    return collection->generation == OLDEST_GENERATION &&
           starts_with(collection->reason, "OutOfSpace") &&
           collection->size_after >= collection->size_before / 10 * 9;
}

/* The heap of the process that collected first. */
struct heap_trend {
    const struct collection *first, *last;
    bool is_exhausted; /* and then `last` is the collection that shows it */
};

static struct heap_trend find_growth(const struct gc *gc)
{
    struct heap_trend growth = {0};

    vec_for_each (collection, &gc->picked) {
        if (!collection->has_stats ||
            (growth.first && collection->process != growth.first->process))
            continue;
        growth.first = growth.first ?: collection;
        if (!growth.is_exhausted || is_last_resort(collection))
            growth.last = collection;
        growth.is_exhausted |= is_last_resort(collection);
    }
    return growth;
}

static struct error *judge_growth(struct gc *gc)
{
    struct heap_trend growth = find_growth(gc);
    struct finding finding = {FINDING_MANAGED_LEAK, SEVERITY_NOTE};
    const char *outcome = "That may be garbage, a cache that fills, or a leak.";
    struct place place = {.text = ""};

    if (!growth.last)
        return NULL;
    uint64_t before = growth.first->size_after, after = growth.last->size_after;
    if (!growth.is_exhausted && excess(after, before) < MAX(before, MUCH_GROWTH))
        return NULL;
    if (growth.is_exhausted || marks_show_death(gc->report.trace->catalog)) {
        TRY(place_of_site(&gc->report, growth.last->site, &place));
        finding = finding_at(FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL, &place);
        outcome =
            growth.is_exhausted
                ? "That is its limit: a full collection freed next to nothing. It was triggered in "
                : "Then the process died, probably of that. The last collection was triggered in ";
    }
    finding.next = (struct next_step){"leaks", .input = "TARGET"};
    return findings_add(&gc->report.findings, &finding, "The heap went from %s to %s. %s%s%s",
                        human_bytes(before).text, human_bytes(after).text, outcome, place.text,
                        *place.text ? "." : "");
}

/* Whoever allocates most triggers most collections. */
static struct error *judge_pauses(struct gc *gc)
{
    struct report *report = &gc->report;
    int64_t paused = (int64_t)report_rate(report, gc->triggers.total.weight);
    int64_t longest = pause_at(gc, 100);
    struct tally share;
    struct place place;

    if (paused >= MUCH_PAUSING_A_SECOND) {
        TRY(place_of_heaviest(report, &gc->triggers, &place, &share));
        bool is_harmful =
            paused >= HARMFUL_PAUSING_A_SECOND && gc->picked.count >= MANY_COLLECTIONS;
        struct finding finding = finding_at(FINDING_GC_PAUSES, warning_if(is_harmful), &place);
        TRY(findings_add(&report->findings, &finding,
                         "Collections stop the process for %s of every second. %s of the %s were "
                         "triggered in %s.",
                         human_duration(paused).text, human_count(share.samples).text,
                         human_count(gc->picked.count).text, place.text));
    }
    if (longest < LONG_PAUSE)
        return NULL;
    return findings_add(&report->findings,
                        &(struct finding){FINDING_GC_PAUSES, warning_if(longest >= HARMFUL_PAUSE)},
                        "One collection paused the process for %s.", human_duration(longest).text);
}

/* The triggers are in the order of the collections. */
static struct error *blame_reason(struct gc *gc, const char *reason, uint32_t least_generation,
                                  struct place *place, uint64_t *count)
{
    CLEANUP(breakdown_deinit) struct breakdown chosen = {0};
    struct tally share;

    for (size_t i = 0; i < gc->picked.count; i++) {
        const struct collection *collection = &gc->picked.items[i];
        if (glob_match(reason, collection->reason) && collection->generation >= least_generation)
            TRY(breakdown_borrow(&chosen, &gc->triggers.groups.items[i]));
    }
    *count = chosen.total.samples;
    return place_of_heaviest(&gc->report, &chosen, place, &share);
}

static struct error *judge_reasons(struct gc *gc)
{
    struct findings *findings = &gc->report.findings;
    struct finding finding;
    struct place place;
    uint64_t count;

    TRY(blame_reason(gc, "Induced*", 0, &place, &count));
    finding = finding_at(FINDING_GC_PAUSES, warning_if(place.method), &place);
    if (count > 1)
        TRY(findings_add(findings, &finding,
                         "%s collections were induced, by GC.Collect or a tool, mostly in %s.",
                         human_count(count).text, place.text));
    TRY(blame_reason(gc, "AllocLarge", OLDEST_GENERATION, &place, &count));
    finding = finding_at(FINDING_GC_PAUSES, warning_if(count >= MANY_COLLECTIONS), &place);
    if (count <= 1)
        return NULL;
    return findings_add(
        findings, &finding, "Large objects triggered %s of the %s full collections, mostly in %s.",
        human_count(count).text,
        human_count(gc->generations[OLDEST_GENERATION].pauses.samples).text, place.text);
}

static struct error *conclude(struct report *report)
{
    struct gc *gc = gc_of(report);
    int64_t duration = trace_duration(report->trace);
    uint64_t allocated, rate;

    TRY(collections_find_allocated(&gc->collections));
    vec_for_each (collection, &gc->collections.all) {
        gc->is_allocated_low |= collection->is_picked && collection->is_allocated_low;
        if (collection->is_picked)
            TRY(add_collection(gc, collection));
    }
    vec_for_each (pause, &gc->collections.pauses) {
        if (gc->collections.all.items[pause->collection].is_picked)
            TRY(vec_push(&gc->pauses, period_length(pause->period)));
    }
    durations_sort(&gc->pauses);
    TRY(find_allocation_rate(gc, &allocated, &rate));

    add_sentence(&report->summary, "%s collection%s in %s; paused for %s, or %s of the time.",
                 human_count(gc->picked.count).text, plural(gc->picked.count),
                 human_duration(duration).text,
                 human_duration((int64_t)gc->triggers.total.weight).text,
                 human_share(gc->triggers.total.weight, (uint64_t)duration).text);
    if (gc->pauses.count > 1)
        add_sentence(&report->summary, "Pauses: median %s, p90 %s, p99 %s, longest %s.",
                     human_duration(pause_at(gc, 50)).text, human_duration(pause_at(gc, 90)).text,
                     human_duration(pause_at(gc, 99)).text, human_duration(pause_at(gc, 100)).text);
    if (rate > 0)
        add_sentence(&report->summary,
                     "From the first to the last, %s%s were allocated: %s a second.",
                     gc->is_allocated_low ? "at least " : "", human_bytes(allocated).text,
                     human_bytes(rate).text);
    TRY(judge_growth(gc));
    TRY(judge_pauses(gc));
    return judge_reasons(gc);
}

static struct error *write_collection(const struct report *report, const struct collection *gc,
                                      struct table *table)
{
    struct value cells[] = {
        report_pid(report, gc->process),
        value_uint(gc->number),
        value_milliseconds(gc->period.start),
        value_uint(gc->generation),
        value_text(gc->reason),
        value_text(collection_kind_name(gc->kind)),
        value_if(gc->has_paused, value_milliseconds(gc->pause)),
        value_if(gc->has_ended, value_milliseconds(period_length(gc->period))),
        value_if(gc->has_history, value_uint(gc->size_before)),
        value_if(gc->has_stats, value_uint(gc->size_after)),
        value_if(gc->has_stats, value_uint(gc->promoted)),
        value_if(gc->has_allocated, value_uint(gc->allocated)),
    };
    return table_row(table, cells);
}

static int by_pause(const void *left, const void *right)
{
    const struct collection *a = left, *b = right;
    return COMPARE(b->pause, a->pause) ?: COMPARE(a->period.start, b->period.start);
}

static struct error *write_collections(struct report *report, struct table *table)
{
    const struct column columns[] = {
        {"pid", COLUMN_ID, report_pid_flags(report)},
        {"number", COLUMN_ID},
        {"time_ms", COLUMN_TIME, COLUMN_SPARE},
        {"generation", COLUMN_ID},
        {"reason", COLUMN_TEXT},
        {"kind", COLUMN_TEXT, COLUMN_SPARE},
        {"pause_ms", COLUMN_DURATION, COLUMN_SUMMED},
        {"duration_ms", COLUMN_DURATION, COLUMN_HIDDEN},
        {"before_bytes", COLUMN_BYTES, COLUMN_SPARE},
        {"after_bytes", COLUMN_BYTES},
        {"promoted_bytes", COLUMN_BYTES, COLUMN_SPARE},
        {"allocated_bytes", COLUMN_BYTES, COLUMN_HIDDEN},
    };
    struct table_spec spec = {"gc", "collections", TABLE_COLUMNS(columns), .top = 15};
    struct gc *gc = gc_of(report);

    TRY(table_begin(table, &spec));
    if (gc->picked.count > table->row_limit) {
        vec_sort(&gc->picked, by_pause);
        TRY(table_remark(table, "The collections that paused longest:"));
    }
    vec_for_each (collection, &gc->picked)
        TRY(write_collection(report, collection, table));
    return table_end(table);
}

static struct error *write_generations(const struct gc *gc, struct table *table)
{
    static const struct column columns[] = {
        {"generation", COLUMN_ID},     {"count", COLUMN_COUNT},
        {"background", COLUMN_COUNT},  {"induced", COLUMN_COUNT, COLUMN_SPARE},
        {"pause_ms", COLUMN_DURATION}, {"mean_ms", COLUMN_DURATION, COLUMN_SPARE},
        {"max_ms", COLUMN_DURATION},   {"promoted_bytes", COLUMN_BYTES, COLUMN_SPARE},
    };
    static const struct table_spec spec = {"generations", "generations", TABLE_COLUMNS(columns)};

    TRY(table_remark(table, "\nBy generation:"));
    TRY(table_begin(table, &spec));
    for (size_t i = 0; i <= OLDEST_GENERATION; i++) {
        const struct generation_totals *totals = &gc->generations[i];
        if (totals->pauses.samples == 0)
            continue;
        struct value cells[] = {
            value_uint(i),
            value_uint(totals->pauses.samples),
            value_uint(totals->background),
            value_uint(totals->induced),
            value_milliseconds((int64_t)totals->pauses.weight),
            value_milliseconds((int64_t)(totals->pauses.weight / totals->pauses.samples)),
            value_milliseconds((int64_t)totals->pauses.heaviest),
            value_uint(totals->promoted),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

static const struct view triggers = {
    "stacks",
    {
        {FIGURE_LABEL, {"reason"}},
        {FIGURE_SAMPLES, {"count", COLUMN_COUNT, COLUMN_SUMMED}},
        {FIGURE_WEIGHT, {"pause_ms", COLUMN_DURATION, COLUMN_SUMMED}},
        STACK_COLUMN,
    },
};

static struct error *write_table(struct report *report, struct table *table)
{
    if (report->options.by == BY_STACK)
        return breakdown_write(&gc_of(report)->triggers, report, &triggers, table);
    return write_collections(report, table);
}

static struct error *elaborate(struct report *report, struct table *table)
{
    if (report->options.by == BY_STACK)
        return NULL;
    TRY(write_generations(gc_of(report), table));
    return breakdown_append(&gc_of(report)->triggers, report, "The stacks that triggered them",
                            &triggers, 3, table);
}

const struct report_kind gc_report = {
    .name = "gc",
    .events = "garbage collections",
    .recorded_with = "the runtime's GC events",
    .ranges = {{CLR_RUNTIME, KEYWORD_GC, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct gc),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
