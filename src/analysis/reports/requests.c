/* ASP.NET Core's requests: how long each endpoint takes, and what that time goes to. */
#include "analysis/reports/requests.h"

#include "analysis/reports/request_findings.h"
#include "analysis/reports/request_tables.h"
#include "analysis/reports/stacks.h"
#include "analysis/requests/placement.h"
#include "base/units.h"

enum {
    JUDGED_ENDPOINTS = 50,
    EXPLAINED_ENDPOINTS = 5,
    CAUSES_FOR_PEOPLE = 3,
    CALLS_FOR_PEOPLE = 5,
    SMALLEST_SHARE = 20, /* people are not shown a cause below this part of its endpoint's time */
};

struct requests {
    struct report report;
    struct request_tracker *tracker;
    struct endpoints endpoints;
    VEC(const struct endpoint *) ranking;
    struct inquiry inquiry;
    request_follower *follow;
    void *follower;
    struct stack_sums by_place; /* whole stacks, or else the one frame that is to blame */
};

static struct requests *requests_of(const struct report *report)
{
    return CONTAINER_OF(report, struct requests, report);
}

void requests_report_follow(struct report *report, request_follower *follow, void *context)
{
    requests_of(report)->follow = follow;
    requests_of(report)->follower = context;
}

const struct inquiry *requests_report_inquiry(const struct report *report)
{
    return &requests_of(report)->inquiry;
}

static struct error *on_request(void *context, const struct request *request)
{
    struct requests *requests = context;

    TRY(endpoints_add_request(&requests->endpoints, request));
    return requests->follow ? requests->follow(requests->follower, &requests->endpoints, request)
                            : NULL;
}

static struct error *subscribe(struct report *report)
{
    struct requests *requests = requests_of(report);

    requests->endpoints.keeps_all = report->options.by == BY_REQUEST;
    TRY(request_tracker_create(report->trace, on_request, requests, &requests->tracker));
    requests->inquiry =
        (struct inquiry){report, &requests->endpoints, request_tracker_sampler(requests->tracker)};
    return collections_init(&requests->inquiry.collections, report->trace);
}

static void deinit(struct report *report)
{
    struct requests *requests = requests_of(report);

    request_tracker_destroy(requests->tracker);
    endpoints_deinit(&requests->endpoints);
    vec_deinit(&requests->ranking);
    inquiry_deinit(&requests->inquiry);
    stack_sums_deinit(&requests->by_place);
}

static bool is_empty(const struct report *report)
{
    return requests_of(report)->endpoints.all.count == 0;
}

static struct error *add_place(struct requests *requests, const struct stack_sum *cause)
{
    struct stack_key key = {.label = NO_LABEL, .groups = {cause->key.groups[CAUSE_ENDPOINT]}};
    struct placement at;

    TRY(place_cause(requests->report.trace, &requests->endpoints.causes, cause, &at));
    if (!at.is_cause)
        return NULL;
    if (requests->report.options.by != BY_STACK && at.stack.depth > 0)
        at.stack = (struct frame_stack){at.stack.frames + at.blamed, at.blamed < at.stack.depth};
    key.groups[CAUSE_STATE] = at.state;
    TRY(frame_table_add_stack(requests->report.trace->frames, &at.stack, &key.stack));
    return stack_sums_add(&requests->by_place, key, &cause->tally, NULL);
}

static struct frame_stack stack_of(const struct requests *requests, const struct stack_sum *cause)
{
    return frame_table_stack(requests->report.trace->frames, cause->key.stack);
}

/* NULL means no memory. */
static const char *describe_place(struct requests *requests, const struct stack_sum *cause)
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
    if (is_empty(report))
        return NULL;
    endpoints_sort(&requests->endpoints);
    TRY(inquiry_prepare(&requests->inquiry, request_tracker_origins(requests->tracker)));
    vec_for_each (endpoint, &requests->endpoints.all)
        TRY(vec_push(&requests->ranking, endpoint));
    vec_sort(&requests->ranking, busiest_first);
    vec_for_each (cause, &requests->endpoints.causes.sums.all)
        TRY(add_place(requests, cause));
    vec_sort(&requests->by_place.all, stack_sum_compare);
    sum_up(requests);
    for (size_t i = 0; i < MIN(requests->ranking.count, JUDGED_ENDPOINTS); i++)
        TRY(judge_endpoint(&requests->inquiry, requests->ranking.items[i]));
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
                   value_if(has_finished, value_milliseconds(endpoint_percentile(endpoint, 99))),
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
        {"p99_ms", COLUMN_DURATION},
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

static struct error *write_cause(struct requests *requests, const struct stack_sum *cause,
                                 struct table *table)
{
    const struct endpoint *endpoint =
        &requests->endpoints.all.items[cause->key.groups[CAUSE_ENDPOINT]];
    struct value cells[] = {
        value_text(endpoint->name),
        value_real((double)cause->tally.weight / MILLISECOND),
        value_real(percent_of((double)cause->tally.weight, endpoint->time)),
        value_text(request_state_name(cause->key.groups[CAUSE_STATE])),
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
    if (report->options.by == BY_CALL)
        return write_calls(&requests->inquiry, 0, table);
    if (report->options.by == BY_REQUEST)
        return write_requests(&requests->inquiry, table);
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
        if (cause->key.groups[CAUSE_ENDPOINT] == endpoint->id &&
            (double)cause->tally.weight >= endpoint->time / SMALLEST_SHARE &&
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
    if (report->options.by == BY_DEFAULT && requests->endpoints.dependencies.count > 0) {
        TRY(table_remark(table, "\nThe costliest calls, which %s shows in full:",
                         reword("the grouping by call")));
        TRY(write_calls(&requests->inquiry, CALLS_FOR_PEOPLE, table));
    }
    if (report->options.by == BY_CALL)
        return table_remark(table, "\nA call of HttpClient ends with the headers of its response, "
                                   "and a command of EF Core with its first row.");
    if (requests->ranking.items[0]->followed_time == 0)
        return table_remark(table,
                            "\nOf a request's time, this trace shows only calls and GC "
                            "pauses. A recording with %s shows the rest.",
                            reword("the profile requests"));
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
    .always_concludes = true,
    .write = write_table,
    .elaborate = elaborate,
};
