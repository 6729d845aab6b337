/* ASP.NET Core's requests: how long each endpoint takes, and what that time goes to. */
#include <inttypes.h>

#include "analysis/reports/stacks.h"
#include "analysis/requests/endpoints.h"
#include "base/file.h"
#include "base/match.h"
#include "base/units.h"

enum {
    EXPLAINED_ENDPOINTS = 5,
    CAUSES_FOR_PEOPLE = 3,
    SMALLEST_SHARE = 20, /* people are not shown a cause below this part of its endpoint's time */
};

static const char *const state_names[REQUEST_STATE_COUNT] = {
    [REQUEST_RUNNING] = "running",
    [REQUEST_WAITING_FOR_CPU] = "waiting for a CPU",
    [REQUEST_WAITING_FOR_LOCK] = "waiting for a lock",
    [REQUEST_BLOCKED_ON_TASK] = "blocked on a task",
    [REQUEST_BLOCKED] = "blocked",
    [REQUEST_AWAITING] = "awaiting",
};

struct requests {
    struct report report;
    struct request_tracker *tracker;
    struct endpoints endpoints;
    VEC(const struct endpoint *) ranking;
    struct causes by_place;
    struct interner places; /* stacks: whole ones, or else the one frame that is to blame */
    struct buffer text;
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
    buffer_deinit(&requests->text);
}

static bool is_empty(const struct report *report)
{
    return request_tracker_is_empty(requests_of(report)->tracker);
}

/* What lies between an `await` and the event that tells of it. */
static void drop_await_plumbing(const struct trace *trace, struct frame_stack *stack)
{
    static const char *const plumbing[] = {"System.Diagnostics.Tracing.*",
                                           "System.Threading.Tasks.*",
                                           "System.Runtime.CompilerServices.*", NULL};

    while (stack->depth > 0 &&
           glob_match_any(plumbing, frame_get(trace->frames, stack->frames[0])->name)) {
        stack->frames++;
        stack->depth--;
    }
}

/* A thread that still spins for a lock has sent no event of its wait. */
static bool enters_lock(const struct report *report, struct frame_stack stack)
{
    static const char *const entries[] = {"System.Threading.Monitor.*Enter*",
                                          "System.Threading.Lock.*Enter*", NULL};

    for (size_t i = report_own_frame(report, stack); i-- > 0;) {
        if (glob_match_any(entries, frame_get(report->trace->frames, stack.frames[i])->name))
            return true;
    }
    return false;
}

/* Every layer of a library awaits the next, so only the application's own awaits are causes. */
static struct error *place_cause(struct requests *requests, struct cause cause)
{
    struct report *report = &requests->report;
    struct frame_stack stack;

    TRY(metric_lines(&wall_metric, report->trace, cause.key.place, &stack));
    if (cause.key.state == REQUEST_AWAITING) {
        drop_await_plumbing(report->trace, &stack);
        if (stack.depth == 0 || report_own_frame(report, stack) > 0)
            return NULL;
    } else if (cause.key.state != REQUEST_BLOCKED_ON_TASK && enters_lock(report, stack)) {
        cause.key.state = REQUEST_WAITING_FOR_LOCK;
    }
    if (report->options.by != BY_STACK && stack.depth > 0) {
        size_t own = report_own_frame(report, stack);
        if (own < stack.depth)
            stack = (struct frame_stack){stack.frames + own, 1};
        else /* how the libraries spin and sleep in such a wait tells nothing */
            stack.depth = cause.key.state != REQUEST_WAITING_FOR_LOCK &&
                          cause.key.state != REQUEST_BLOCKED_ON_TASK;
    }
    TRY(frame_stack_intern(&requests->places, &stack, &cause.key.place));
    return causes_add(&requests->by_place, cause.key, cause.time);
}

static struct frame_stack stack_of(const struct requests *requests, const struct cause *cause)
{
    const struct interned *place = &requests->places.entries.items[cause->key.place];

    return (struct frame_stack){place->bytes, place->size / sizeof(uint32_t)};
}

/* The method and its line. It is valid until the next call. */
static const char *describe_place(struct requests *requests, const struct cause *cause)
{
    struct frame_stack stack = stack_of(requests, cause);
    size_t own = report_own_frame(&requests->report, stack);

    if (stack.depth == 0)
        return "[a library, or code inlined into one]";
    const struct frame *frame =
        frame_get(requests->report.trace->frames, stack.frames[own < stack.depth ? own : 0]);

    buffer_clear(&requests->text);
    buffer_puts(&requests->text, frame->name);
    if (frame->line > 0)
        buffer_printf(&requests->text, " in %s:%" PRIu32, path_base_name(frame->file), frame->line);
    return buffer_string(&requests->text);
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

static void word_concern(struct requests *requests, const struct endpoint *slowest)
{
    struct buffer *concern = &requests->report.finding.concern;

    add_sentence(concern, "%s is the slowest endpoint: the median is %s, and the longest took %s.",
                 slowest->name, human_duration(endpoint_percentile(slowest, 50)).text,
                 human_duration(endpoint_percentile(slowest, 100)).text);
    vec_for_each (cause, &requests->by_place.all) {
        if (cause->key.endpoint != slowest->id)
            continue;
        if (cause->time >= slowest->time / 5)
            add_sentence(concern, "For %.0f%% of its time it is %s at %s.",
                         percent_of(cause->time, slowest->time), state_names[cause->key.state],
                         describe_place(requests, cause));
        return;
    }
}

static void word_finding(struct requests *requests)
{
    const struct endpoint *slowest = endpoints_slowest(&requests->endpoints);
    uint64_t count = 0, failed = 0;

    vec_for_each (endpoint, &requests->endpoints.all) {
        count += endpoint->durations.count;
        failed += endpoint->failed;
    }
    add_sentence(&requests->report.finding.summary,
                 "%s request%s to %zu endpoint%s in %s; %s failed.", human_count(count).text,
                 plural(count), requests->endpoints.all.count,
                 plural(requests->endpoints.all.count),
                 human_duration(trace_duration(requests->report.trace)).text,
                 failed > 0 ? human_count(failed).text : "none");
    if (slowest)
        word_concern(requests, slowest);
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
        TRY(place_cause(requests, *cause));
    vec_sort(&requests->by_place.all, heaviest_first);
    word_finding(requests);
    return buffer_check(&requests->text);
}

/* The time on threads is exact. Samples only divide it between running and being blocked. */
static struct error *write_endpoint(const struct endpoint *endpoint, struct table *table)
{
    double awaiting = percent_of(endpoint->idle_time, endpoint->followed_time);
    double running =
        (100 - awaiting) * percent_of(endpoint->running_time, endpoint->sampled_time) / 100;
    bool is_sampled = endpoint->sampled_time > 0;

    return table_row(table,
                     (struct value[]){
                         value_text(endpoint->name),
                         value_uint(endpoint->durations.count),
                         value_uint(endpoint->failed),
                         value_uint(endpoint->unfinished),
                         value_real(endpoint->time / MILLISECOND),
                         value_milliseconds(endpoint_percentile(endpoint, 50)),
                         value_milliseconds(endpoint_percentile(endpoint, 95)),
                         value_milliseconds(endpoint_percentile(endpoint, 100)),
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
        value_text(state_names[cause->key.state]),
        value_text(describe_place(requests, cause)),
        value_null(),
    };

    TRY(buffer_check(&requests->text));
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
        TRY(table_remark(table,
                         "\nWhere the time goes, which --by method or stack shows in full:"));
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
    .record_flags = "--profile requests",
    .size = sizeof(struct requests),
    .subscribe = subscribe,
    .deinit = deinit,
    .is_empty = is_empty,
    .conclude = conclude,
    .write = write_table,
    .elaborate = elaborate,
};
