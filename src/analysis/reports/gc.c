/* Garbage collections: each one, their pauses, and what triggered them. */
#include "analysis/collections.h"
#include "analysis/durations.h"
#include "analysis/gc_allocation.h"
#include "analysis/reports/breakdown_table.h"
#include "analysis/reports/gc_findings.h"
#include "base/match.h"
#include "base/units.h"

struct generation_totals {
    struct tally pauses; /* a sample for each collection */
    uint64_t background;
    uint64_t induced;
    uint64_t promoted;
};

struct gc {
    struct report report;
    struct collections collections;
    collection_list picked;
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
    return judge_collections(
        &(struct gc_facts){report, &gc->picked, &gc->triggers, pause_at(gc, 100)});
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

static const struct breakdown_table triggers = {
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
