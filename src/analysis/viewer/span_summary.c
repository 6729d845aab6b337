#include "analysis/viewer/span_summary.h"

#include "analysis/gc_allocation.h"
#include "analysis/viewer/event_summary.h"

enum {
    MAX_ACTIVITIES = 20000,
    MAX_COLLECTIONS = 20000
};

struct kept_span {
    struct period period;
    uint32_t lane;
    uint32_t name;
};

void span_summary_deinit(struct span_summary *summary)
{
    pin_check(&summary->pin);
    collections_deinit(&summary->collections);
    activities_deinit(&summary->activities);
    interner_deinit(&summary->names);
    vec_deinit(&summary->longest);
}

static int longest_first(const void *left, const void *right)
{
    const struct kept_span *a = left, *b = right;

    return COMPARE(period_length(b->period), period_length(a->period))
               ?: COMPARE(a->period.start, b->period.start);
}

static void keep_longest(struct span_summary *summary)
{
    vec_sort(&summary->longest, longest_first);
    summary->longest.count = MIN(summary->longest.count, MAX_ACTIVITIES);
}

static struct error *on_activity(void *context, const struct span *span)
{
    struct span_summary *summary = context;
    struct kept_span kept = {{span->start, span->end}};

    if (span->end <= span->start || !is_of_application(span->category))
        return NULL;
    summary->activity_count++;
    if (summary->longest.count == 2 * (size_t)MAX_ACTIVITIES)
        keep_longest(summary);
    TRY(lanes_find(summary->lanes, span->process, span->tid, &kept.lane));
    TRY(intern_string(&summary->names, span->name, &kept.name));
    return vec_push(&summary->longest, kept);
}

struct error *span_summary_subscribe(struct span_summary *summary)
{
    pin_set(&summary->pin);
    summary->activities = (struct activities){summary->trace, on_activity, summary};
    TRY(collections_init(&summary->collections, summary->trace));
    return activities_subscribe(&summary->activities);
}

static struct error *add_tracks(struct span_summary *summary)
{
    const struct collections *collections = &summary->collections;

    vec_for_each (pause, &collections->pauses) {
        const struct collection *served = &collections->all.items[pause->collection];
        struct track track = {SERIES_PAUSED};
        if (!served->is_picked)
            continue;
        TRY(lanes_find(summary->lanes, served->process, pause->tid, &track.lane));
        TRY(tracks_spread(summary->tracks, track, pause->period,
                          (uint64_t)period_length(pause->period)));
    }
    vec_for_each (collection, &collections->all) {
        struct track track = {SERIES_ALLOCATED};
        int64_t end = collection->period.start;
        if (!collection->is_picked || !collection->has_allocated)
            continue;
        TRY(lanes_find(summary->lanes, collection->process, collection->tid, &track.lane));
        TRY(tracks_spread(summary->tracks, track,
                          (struct period){end - collection->allocated_in, end},
                          collection->allocated));
    }
    return NULL;
}

static struct error *add_collection(const struct collection *collection, struct table *table)
{
    struct value cells[] = {
        value_uint(collection->process),
        value_uint(collection->number),
        value_uint(collection->generation),
        value_text(collection->reason),
        value_milliseconds(collection->period.start),
        value_milliseconds(MAX(collection->period.start, collection->period.end)),
        value_milliseconds(collection->pause),
        value_if(collection->has_history, value_uint(collection->size_before)),
        value_if(collection->has_stats, value_uint(collection->size_after)),
    };
    return table_row(table, cells);
}

/* Of too many, it takes the longest pause of each run, which keeps the spikes and the trend. */
static struct error *write_collections(const struct collections *collections,
                                       struct observer *observer, struct table *table)
{
    static const struct column columns[] = {
        {"process", COLUMN_ID},        {"number", COLUMN_ID},
        {"generation", COLUMN_ID},     {"reason", COLUMN_TEXT},
        {"start_ms", COLUMN_TIME},     {"end_ms", COLUMN_TIME},
        {"pause_ms", COLUMN_DURATION}, {"before_bytes", COLUMN_BYTES},
        {"after_bytes", COLUMN_BYTES},
    };
    static const struct table_spec spec = {"collections", "collections", TABLE_COLUMNS(columns)};
    const struct collection *longest = NULL;
    size_t picked = 0, seen = 0;

    vec_for_each (collection, &collections->all)
        picked += collection->is_picked;

    size_t run = picked / (MAX_COLLECTIONS + 1) + 1;
    TRY(table_begin(table, &spec));
    vec_for_each (collection, &collections->all) {
        if (!collection->is_picked)
            continue;
        if (!longest || collection->pause > longest->pause)
            longest = collection;
        if (++seen % run == 0 || seen == picked)
            TRY(add_collection(TAKE(longest), table));
    }
    if (run > 1)
        notify(observer, NOTICE_INFO,
               "The timeline marks the longest of every %zu collections. Its totals count all.",
               run);
    return table_end(table);
}

static struct error *write_activities(struct span_summary *summary, struct observer *observer,
                                      struct table *table)
{
    static const struct column columns[] = {
        {"lane", COLUMN_ID},
        {"name", COLUMN_TEXT},
        {"start_ms", COLUMN_TIME},
        {"duration_ms", COLUMN_DURATION},
    };
    static const struct table_spec spec = {"activities", "activities", TABLE_COLUMNS(columns)};

    keep_longest(summary);
    if (summary->activity_count > MAX_ACTIVITIES)
        notify(observer, NOTICE_INFO, "The timeline draws the %s longest of %s activities.",
               human_count(MAX_ACTIVITIES).text, human_count(summary->activity_count).text);
    TRY(table_begin(table, &spec));
    vec_for_each (span, &summary->longest) {
        struct value cells[] = {
            value_uint(span->lane),
            value_text(interner_get(&summary->names, span->name)),
            value_milliseconds(span->period.start),
            value_milliseconds(period_length(span->period)),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *span_summary_write(struct span_summary *summary, struct observer *observer,
                                 struct table *table)
{
    TRY(collections_find_allocated(&summary->collections));
    TRY(add_tracks(summary));
    TRY(write_collections(&summary->collections, observer, table));
    return write_activities(summary, observer, table);
}
