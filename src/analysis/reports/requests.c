/* ASP.NET Core's requests: how long each endpoint takes, and what that time goes to. */
#include "analysis/reports/places.h"
#include "analysis/reports/request_findings.h"
#include "analysis/reports/stacks.h"
#include "analysis/requests/placement.h"
#include "base/units.h"

enum {
    JUDGED_ENDPOINTS = 10,
    EXPLAINED_ENDPOINTS = 5,
    CAUSES_FOR_PEOPLE = 3,
    SMALLEST_SHARE = 20, /* people are not shown a cause below this part of its endpoint's time */
};

struct requests {
    struct report report;
    struct request_tracker *tracker;
    struct endpoints endpoints;
    VEC(const struct endpoint *) ranking;
    struct causes by_place;
    struct interner places; /* stacks: whole ones, or else the one frame that is to blame */
};

static struct requests *requests_of(const struct report *report)
{
    return CONTAINER_OF(report, struct requests, report);
}

static struct error *subscribe(struct report *report)
{
    return request_tracker_create(report->trace, endpoints_add_request,
                                  &requests_of(report)->endpoints, &requests_of(report)->tracker);
}

static void deinit(struct report *report)
{
    struct requests *requests = requests_of(report);

    request_tracker_destroy(requests->tracker);
    endpoints_deinit(&requests->endpoints);
    vec_deinit(&requests->ranking);
    causes_deinit(&requests->by_place);
    interner_deinit(&requests->places);
}

static bool is_empty(const struct report *report)
{
    return request_tracker_is_empty(requests_of(report)->tracker);
}

static struct error *add_place(struct requests *requests, const struct cause *cause)
{
    struct cause sum = {{cause->key.endpoint}, cause->time, NO_SITE};
    struct placement at;

    TRY(place_cause(requests->report.trace, &requests->endpoints.causes, cause, &at));
    if (!at.is_cause)
        return NULL;
    if (requests->report.options.by != BY_STACK && at.stack.depth > 0)
        at.stack = (struct frame_stack){at.stack.frames + at.blamed, at.blamed < at.stack.depth};
    sum.key.state = at.state;
    TRY(frame_stack_intern(&requests->places, &at.stack, &sum.key.place));
    return causes_add(&requests->by_place, sum);
}

static struct frame_stack stack_of(const struct requests *requests, const struct cause *cause)
{
    const struct interned *place = &requests->places.entries.items[cause->key.place];

    return (struct frame_stack){place->bytes, place->size / sizeof(uint32_t)};
}

/* NULL means no memory. */
static const char *describe_place(struct requests *requests, const struct cause *cause)
{
    const struct frame_table *frames = requests->report.trace->frames;
    struct frame_stack stack = stack_of(requests, cause);
    size_t blamed = stack_blame(frames, stack);

    if (blamed == stack.depth)
        return NO_USER_CODE_LABEL;

    const struct frame *frame = frame_get(frames, stack.frames[blamed]);
    return report_with_line(&requests->report, frame->name, frame);
}

static int busiest_first(const void *left, const void *right)
{
    const struct endpoint *a = *(const struct endpoint *const *)left;
    const struct endpoint *b = *(const struct endpoint *const *)right;

    return COMPARE(b->time, a->time) ?: COMPARE(a->id, b->id);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;

    return COMPARE(b->time, a->time) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * MIN(part / whole, 1.0) : 0;
}

static void sum_up(struct requests *requests)
{
    uint64_t count = 0, failed = 0, unfinished = 0;

    vec_for_each (endpoint, &requests->endpoints.all) {
        count += endpoint->durations.count + endpoint->unfinished;
        failed += endpoint->failed;
        unfinished += endpoint->unfinished;
    }
    add_sentence(&requests->report.summary, "%s request%s to %zu endpoint%s in %s; %s failed.",
                 human_count(count).text, plural(count), requests->endpoints.all.count,
                 plural(requests->endpoints.all.count),
                 human_duration(trace_duration(requests->report.trace)).text,
                 failed > 0 ? human_count(failed).text : "none");
    if (unfinished > 0)
        add_sentence(&requests->report.summary, "%s had not finished at the end.",
                     human_count(unfinished).text);
}

static struct error *conclude(struct report *report)
{
    struct requests *requests = requests_of(report);

    TRY(request_tracker_finish(requests->tracker));
    vec_for_each (endpoint, &requests->endpoints.all) {
        durations_sort(&endpoint->durations);
        TRY(vec_push(&requests->ranking, endpoint));
    }
    vec_sort(&requests->ranking, busiest_first);
    vec_for_each (cause, &requests->endpoints.causes.all)
        TRY(add_place(requests, cause));
    vec_sort(&requests->by_place.all, heaviest_first);
    sum_up(requests);
    for (size_t i = 0; i < MIN(requests->ranking.count, JUDGED_ENDPOINTS); i++)
        TRY(judge_endpoint(report, requests->ranking.items[i], &requests->endpoints.causes,
                           request_tracker_sampler(requests->tracker)));
    return NULL;
}

/* The time on threads is exact. Samples only divide it between running and being blocked. */
static struct error *write_endpoint(const struct endpoint *endpoint, struct table *table)
{
    double awaiting = percent_of(endpoint->idle_time, endpoint->followed_time);
    double running =
        (100 - awaiting) * percent_of(endpoint->running_time, endpoint->sampled_time) / 100;
    bool is_sampled = endpoint->sampled_time > 0;
    bool has_finished = endpoint->durations.count > 0;

    return table_row(
        table, (struct value[]){
                   value_text(endpoint->name),
                   value_uint(endpoint->durations.count + endpoint->unfinished),
                   value_uint(endpoint->failed),
                   value_uint(endpoint->unfinished),
                   value_real(endpoint->time / MILLISECOND),
                   value_if(has_finished, value_milliseconds(endpoint_percentile(endpoint, 50))),
                   value_if(has_finished, value_milliseconds(endpoint_percentile(endpoint, 95))),
                   value_milliseconds(endpoint->longest),
                   value_if(is_sampled, value_real(running)),
                   value_if(is_sampled, value_real(MAX(100 - awaiting - running, 0.0))),
                   value_if(endpoint->followed_time > 0, value_real(awaiting)),
               });
}

static struct error *write_endpoints(const struct requests *requests, struct table *table)
{
    static const struct column columns[] = {
        {"endpoint"},
        {"count", COLUMN_COUNT, COLUMN_SUMMED},
        {"failed", COLUMN_COUNT},
        {"unfinished", COLUMN_COUNT, COLUMN_SPARE},
        {"total_ms", COLUMN_DURATION, COLUMN_SUMMED},
        {"median_ms", COLUMN_DURATION},
        {"p95_ms", COLUMN_DURATION},
        {"max_ms", COLUMN_DURATION, COLUMN_SPARE},
        {"running", COLUMN_PERCENT},
        {"blocked", COLUMN_PERCENT},
        {"awaiting", COLUMN_PERCENT},
    };
    static const struct table_spec spec = {"requests", "endpoints", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (endpoint, &requests->ranking)
        TRY(write_endpoint(*endpoint, table));
    return table_end(table);
}

static struct error *begin_causes(const struct requests *requests, struct table *table)
{
    static const struct column columns[] = {
        {"endpoint"}, {"time_ms", COLUMN_DURATION}, {"percent", COLUMN_PERCENT}, {"state"},
        {"place"},    {"stack", COLUMN_STACK},
    };
    static const struct table_spec with_stacks = {"requests", "stacks", TABLE_COLUMNS(columns),
                                                  .top = 10};
    static const struct table_spec without = {"requests", "places", columns,
                                              ARRAY_SIZE(columns) - 1};

    return table_begin(table, requests->report.options.by == BY_STACK ? &with_stacks : &without);
}

static struct error *write_cause(struct requests *requests, const struct cause *cause,
                                 struct table *table)
{
    const struct endpoint *endpoint = &requests->endpoints.all.items[cause->key.endpoint];
    struct value cells[] = {
        value_text(endpoint->name),
        value_real(cause->time / MILLISECOND),
        value_real(percent_of(cause->time, endpoint->time)),
        value_text(request_state_name(cause->key.state)),
        value_text(describe_place(requests, cause)),
        value_null(),
    };

    TRY_ALLOC(cells[4].text);
    if (requests->report.options.by == BY_STACK && table_shows_next(table))
        TRY(report_stack_cell(&requests->report, table, stack_of(requests, cause), &cells[5]));
    return table_row(table, cells);
}

static struct error *write_table(struct report *report, struct table *table)
{
    struct requests *requests = requests_of(report);

    if (report->options.by == BY_DEFAULT)
        return write_endpoints(requests, table);
    TRY(begin_causes(requests, table));
    vec_for_each (cause, &requests->by_place.all)
        TRY(write_cause(requests, cause, table));
    return table_end(table);
}

static struct error *explain(struct requests *requests, const struct endpoint *endpoint,
                             struct table *table)
{
    size_t shown = 0;

    vec_for_each (cause, &requests->by_place.all) {
        if (cause->key.endpoint == endpoint->id && cause->time >= endpoint->time / SMALLEST_SHARE &&
            shown++ < CAUSES_FOR_PEOPLE)
            TRY(write_cause(requests, cause, table));
    }
    return NULL;
}

static struct error *elaborate(struct report *report, struct table *table)
{
    struct requests *requests = requests_of(report);
    const struct sampler *sampler = request_tracker_sampler(requests->tracker);

    if (report->options.by == BY_DEFAULT && requests->by_place.all.count > 0) {
        TRY(table_remark(table, "\nWhere the time goes, which %s shows in full:",
                         reword("grouping by method or stack")));
        TRY(begin_causes(requests, table));
        for (size_t i = 0; i < MIN(requests->ranking.count, EXPLAINED_ENDPOINTS); i++)
            TRY(explain(requests, requests->ranking.items[i], table));
        TRY(table_end(table));
    }
    TRY(table_remark(table, "\nA request that is blocked holds a thread, and one that is awaiting "
                            "does not. An await counts again in each method that awaits it."));
    if (sampler->fault || sampler->caveat)
        TRY(table_remark(table, "%s", sampler->fault ?: sampler->caveat));
    return NULL;
}

const struct report_kind requests_report = {
    .name = "requests",
    .events = "requests to ASP.NET Core",
    .recorded_with = "the profile requests",
    .ranges = {{ASPNET_HOSTING, 0, LEVEL_INFORMATIONAL}},
    .size = sizeof(struct requests),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
