#include "analysis/viewer/trace_summary.h"

#include "analysis/overview.h"
#include "analysis/profile/metric.h"
#include "analysis/viewer/event_summary.h"
#include "analysis/viewer/report_summary.h"
#include "analysis/viewer/request_summary.h"
#include "analysis/viewer/span_summary.h"
#include "clr/providers.h"

enum {
    MAX_CELLS = 300000
};

/* A metric at work. */
struct gauge {
    struct trace_summary *summary;
    struct sampler *sampler;
    uint32_t number;
    struct map busy_until; /* by lane */
    struct map busy_lanes; /* by process, the lane of its SERIES_BUSY plus one */
};

struct trace_summary {
    struct trace *trace;
    struct overview overview;
    struct highlights reports;
    struct lanes lanes;
    struct tracks tracks;
    struct event_summary events;
    struct span_summary spans;
    struct request_summary requests;
    bool has_heap_walk;
    uint32_t walked_pid;
    size_t gauge_count;
    struct gauge gauges[];
};

/*
 * A sample counts whole at its end, as it does for the filters, so a long one would be drawn as
 * a spike. The charts take it from here, where no thread is busy twice at once.
 */
static struct error *add_busy_time(struct gauge *gauge, const struct sample *sample, uint32_t lane)
{
    const struct trace *trace = gauge->summary->trace;
    uint64_t *until, *shared_lane;

    TRY_ALLOC(until = map_entry(&gauge->busy_until, lane));
    TRY_ALLOC(shared_lane = map_entry(&gauge->busy_lanes, sample->process));

    int64_t earliest = MAX((int64_t)*until, MAX(trace->asked.start, trace->start));
    if (sample->time <= earliest)
        return NULL;
    uint64_t length = MIN(sample->weight, (uint64_t)(sample->time - earliest));
    *until = (uint64_t)sample->time;
    *shared_lane = *shared_lane ?: lane + 1;
    return tracks_spread(&gauge->summary->tracks,
                         (struct track){SERIES_BUSY, gauge->number, (uint32_t)*shared_lane - 1},
                         (struct period){sample->time - (int64_t)length, sample->time}, length);
}

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct gauge *gauge = context;
    struct track track = {SERIES_METRIC, gauge->number, 0, sample->site, sample->label};

    TRY(lanes_find(&gauge->summary->lanes, sample->process, sample->tid, &track.lane));
    if (metrics[gauge->number] == &cpu_metric || metrics[gauge->number] == &contention_metric)
        TRY(add_busy_time(gauge, sample, track.lane));
    return tracks_add(&gauge->summary->tracks, track, sample->time, sample->weight);
}

static struct error *on_objects(void *context, const struct event *event,
                                const struct value *fields)
{
    struct trace_summary *summary = context;

    (void)fields;
    if (summary->trace->is_picked) {
        summary->has_heap_walk = true;
        summary->walked_pid = catalog_pid(summary->trace->catalog, event->process);
    }
    return NULL;
}

struct error *trace_summary_create(struct trace *trace, struct trace_summary **created)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "GCBulkNode", on_objects},
        {0},
    };
    struct trace_summary *summary;
    size_t count = 0;

    while (metrics[count])
        count++;
    TRY_ALLOC(*created = summary = calloc(1, sizeof(*summary) + count * sizeof(struct gauge)));
    summary->trace = trace;
    summary->gauge_count = count;
    summary->events = (struct event_summary){trace, &summary->lanes, &summary->tracks};
    summary->spans = (struct span_summary){trace, &summary->lanes, &summary->tracks};
    for (uint32_t i = 0; i < count; i++) {
        struct gauge *gauge = &summary->gauges[i];
        *gauge = (struct gauge){summary, .number = i};
        TRY(sampler_create(metrics[i], trace, on_sample, gauge, &gauge->sampler));
    }
    TRY(overview_subscribe(&summary->overview, trace->events));
    TRY(highlights_init(&summary->reports, trace));
    request_summary_init(&summary->requests, &summary->reports);
    TRY(lanes_subscribe(&summary->lanes, trace->events));
    TRY(event_summary_subscribe(&summary->events));
    TRY(span_summary_subscribe(&summary->spans));
    return dispatcher_subscribe(trace->events, subscriptions, summary);
}

void trace_summary_destroy(struct trace_summary *summary)
{
    if (!summary)
        return;
    for (size_t i = 0; i < summary->gauge_count; i++) {
        sampler_destroy(summary->gauges[i].sampler);
        map_deinit(&summary->gauges[i].busy_until);
        map_deinit(&summary->gauges[i].busy_lanes);
    }
    request_summary_deinit(&summary->requests);
    span_summary_deinit(&summary->spans);
    event_summary_deinit(&summary->events);
    tracks_deinit(&summary->tracks);
    lanes_deinit(&summary->lanes);
    highlights_deinit(&summary->reports);
    overview_deinit(&summary->overview);
    free(summary);
}

bool trace_summary_has_heap_walk(const struct trace_summary *summary, uint32_t *pid)
{
    *pid = summary->walked_pid;
    return summary->has_heap_walk;
}

static struct error *write_facts(const struct trace_summary *summary, const char *name,
                                 struct table *table)
{
    static const struct column columns[] = {
        {"file", COLUMN_TEXT},
        {"date", COLUMN_TEXT},
        {"runtime", COLUMN_TEXT},
        {"events", COLUMN_COUNT},
        {"start_ms", COLUMN_TIME},
        {"recorded_until_ms", COLUMN_TIME},
        {"slice_ms", COLUMN_DURATION},
        {"slices", COLUMN_COUNT},
        {"duration_ms", COLUMN_DURATION},
    };
    static const struct table_spec spec = {"trace", "traces", TABLE_COLUMNS(columns)};
    const struct trace *trace = summary->trace;
    const struct time_grid *grid = &summary->tracks.grid;
    struct human date = human_date(trace->info->start_utc);
    struct value cells[] = {
        value_text(name),
        value_if(trace->info->start_utc != 0, value_text(date.text)),
        value_text(summary->overview.runtime),
        value_uint(summary->events.sample.serial),
        value_milliseconds(grid->first_slice * time_grid_width(grid)),
        value_milliseconds(MAX(trace->asked.start, trace->start) + trace_duration(trace)),
        value_milliseconds(time_grid_width(grid)),
        value_int(time_grid_slices(grid)),
        value_milliseconds(trace_duration(trace)),
    };

    TRY(table_begin(table, &spec));
    TRY(table_row(table, cells));
    return table_end(table);
}

static struct error *write_metrics(const struct trace_summary *summary, struct table *table)
{
    static const struct column columns[] = {
        {"name", COLUMN_TEXT},   {"unit", COLUMN_TEXT},  {"is_approximate", COLUMN_TEXT},
        {"caveat", COLUMN_TEXT}, {"fault", COLUMN_TEXT},
    };
    static const struct table_spec spec = {"metrics", "metrics", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < summary->gauge_count; i++) {
        const struct sampler *sampler = summary->gauges[i].sampler;
        struct value cells[] = {
            value_text(sampler->metric->name),
            value_text(weight_unit_name(sampler->metric->unit)),
            value_bool(sampler->is_approximate),
            value_text(sampler->caveat),
            value_text(sampler->fault),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *trace_summary_write(struct trace_summary *summary, const char *name,
                                  struct observer *observer, struct table *table)
{
    TRY(report_summary_write(&summary->reports, table));
    TRY(request_summary_write(&summary->requests, table));
    TRY(write_metrics(summary, table));
    TRY(span_summary_write(&summary->spans, observer, table));
    TRY(event_summary_write(&summary->events, observer, table));
    TRY(tracks_write(&summary->tracks, summary->trace, MAX_CELLS, observer, table));
    TRY(lanes_write(&summary->lanes, summary->trace->catalog, table));
    if (summary->lanes.is_full)
        notify(observer, NOTICE_INFO,
               "There are too many threads for a lane each, so the later ones share one.");
    return write_facts(summary, name, table);
}
