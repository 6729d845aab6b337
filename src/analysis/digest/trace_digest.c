#include "analysis/digest/trace_digest.h"

#include "analysis/digest/event_digest.h"
#include "analysis/digest/span_digest.h"
#include "analysis/overview.h"
#include "analysis/profile/metric.h"
#include "analysis/reports/highlights.h"
#include "clr/providers.h"

enum {
    MAX_CELLS = 300000,
    MAX_REPORT_ROWS = 300
};

/* A metric at work. */
struct gauge {
    struct trace_digest *digest;
    struct sampler *sampler;
    uint32_t number;
};

struct trace_digest {
    struct trace *trace;
    struct overview overview;
    struct highlights reports;
    struct lanes lanes;
    struct tracks tracks;
    struct event_digest events;
    struct span_digest spans;
    bool has_heap_walk;
    uint32_t walked_pid;
    size_t gauge_count;
    struct gauge gauges[];
};

static struct error *on_sample(void *context, const struct sample *sample)
{
    struct gauge *gauge = context;
    struct track track = {SERIES_METRIC, gauge->number, 0, sample->site, sample->label};

    TRY(lanes_find(&gauge->digest->lanes, sample->process, sample->tid, &track.lane));
    return tracks_add(&gauge->digest->tracks, track, sample->time, sample->weight);
}

static struct error *on_objects(void *context, const struct event *event,
                                const struct value *fields)
{
    struct trace_digest *digest = context;

    (void)fields;
    if (digest->trace->is_picked) {
        digest->has_heap_walk = true;
        digest->walked_pid = catalog_pid(digest->trace->catalog, event->process);
    }
    return NULL;
}

struct error *trace_digest_create(struct trace *trace, struct trace_digest **created)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "GCBulkNode", on_objects},
        {0},
    };
    struct trace_digest *digest;
    size_t count = 0;

    while (metrics[count])
        count++;
    TRY_ALLOC(*created = digest = calloc(1, sizeof(*digest) + count * sizeof(struct gauge)));
    digest->trace = trace;
    digest->gauge_count = count;
    digest->events = (struct event_digest){trace, &digest->lanes, &digest->tracks};
    digest->spans = (struct span_digest){trace, &digest->lanes, &digest->tracks};
    for (uint32_t i = 0; i < count; i++) {
        struct gauge *gauge = &digest->gauges[i];
        *gauge = (struct gauge){digest, .number = i};
        TRY(sampler_create(metrics[i], trace, on_sample, gauge, &gauge->sampler));
    }
    TRY(overview_subscribe(&digest->overview, trace->events));
    TRY(highlights_init(&digest->reports, trace));
    TRY(lanes_subscribe(&digest->lanes, trace->events));
    TRY(event_digest_subscribe(&digest->events));
    TRY(span_digest_subscribe(&digest->spans));
    return dispatcher_subscribe(trace->events, subscriptions, digest);
}

void trace_digest_destroy(struct trace_digest *digest)
{
    if (!digest)
        return;
    for (size_t i = 0; i < digest->gauge_count; i++)
        sampler_destroy(digest->gauges[i].sampler);
    span_digest_deinit(&digest->spans);
    event_digest_deinit(&digest->events);
    tracks_deinit(&digest->tracks);
    lanes_deinit(&digest->lanes);
    highlights_deinit(&digest->reports);
    overview_deinit(&digest->overview);
    free(digest);
}

bool trace_digest_has_heap_walk(const struct trace_digest *digest, uint32_t *pid)
{
    *pid = digest->walked_pid;
    return digest->has_heap_walk;
}

static struct error *write_facts(const struct trace_digest *digest, const char *name,
                                 struct table *table)
{
    static const struct column columns[] = {
        {"file", COLUMN_TEXT},         {"date", COLUMN_TEXT},
        {"runtime", COLUMN_TEXT},      {"events", COLUMN_COUNT},
        {"start_ms", COLUMN_TIME},     {"recorded_until_ms", COLUMN_TIME},
        {"slice_ms", COLUMN_DURATION}, {"slices", COLUMN_COUNT},
    };
    static const struct table_spec spec = {"trace", "traces", TABLE_COLUMNS(columns)};
    const struct trace *trace = digest->trace;
    const struct time_grid *grid = &digest->tracks.grid;
    struct human date = human_date(trace->info->start_utc);
    struct value cells[] = {
        value_text(name),
        value_if(trace->info->start_utc != 0, value_text(date.text)),
        value_text(digest->overview.runtime),
        value_uint(digest->events.sample.serial),
        value_milliseconds(grid->first_slice * time_grid_width(grid)),
        value_milliseconds(MAX(trace->asked.start, trace->start) + trace_duration(trace)),
        value_milliseconds(time_grid_width(grid)),
        value_int(time_grid_slices(grid)),
    };

    TRY(table_begin(table, &spec));
    TRY(table_row(table, cells));
    return table_end(table);
}

static struct error *write_metrics(const struct trace_digest *digest, struct table *table)
{
    static const struct column columns[] = {
        {"name", COLUMN_TEXT},   {"unit", COLUMN_TEXT},  {"is_approximate", COLUMN_TEXT},
        {"caveat", COLUMN_TEXT}, {"fault", COLUMN_TEXT},
    };
    static const struct table_spec spec = {"metrics", "metrics", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < digest->gauge_count; i++) {
        const struct sampler *sampler = digest->gauges[i].sampler;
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

/* The table `findings` has a row for each report with events, and names that report's table. */
static struct error *write_reports(const struct highlights *reports, struct table *table)
{
    static const struct column columns[] = {
        {"report", COLUMN_TEXT},
        {"summary", COLUMN_TEXT},
        {"concern", COLUMN_TEXT},
    };
    static const struct table_spec spec = {"findings", "findings", TABLE_COLUMNS(columns)};

    table->row_cap = MAX_REPORT_ROWS;
    vec_for_each (report, &reports->reports) {
        if (!report_is_empty(*report))
            TRY(report_write(*report, table));
    }
    table->row_cap = 0;

    TRY(table_begin(table, &spec));
    vec_for_each (report, &reports->reports) {
        struct value cells[] = {
            value_text((*report)->kind->name),
            value_text(buffer_string(&(*report)->finding.summary)),
            value_text(buffer_string(&(*report)->finding.concern)),
        };
        if (!report_is_empty(*report))
            TRY(table_row(table, cells));
    }
    return table_end(table);
}

struct error *trace_digest_write(struct trace_digest *digest, const char *name,
                                 struct observer *observer, struct table *table)
{
    TRY(write_reports(&digest->reports, table));
    TRY(write_metrics(digest, table));
    TRY(span_digest_write(&digest->spans, observer, table));
    TRY(event_digest_write(&digest->events, observer, table));
    TRY(tracks_write(&digest->tracks, digest->trace, MAX_CELLS, observer, table));
    TRY(lanes_write(&digest->lanes, digest->trace->catalog, table));
    if (digest->lanes.is_full)
        notify(observer, NOTICE_INFO,
               "There are too many threads for a lane each, so the later ones share one.");
    return write_facts(digest, name, table);
}
