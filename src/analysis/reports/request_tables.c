#include "analysis/reports/request_tables.h"

#include <math.h>

#include "analysis/requests/placement.h"
#include "model/guid_text.h"

static int costliest_first(const void *left, const void *right)
{
    const struct dependency *a = *(const struct dependency *const *)left;
    const struct dependency *b = *(const struct dependency *const *)right;

    return COMPARE(b->time, a->time) ?: COMPARE(a, b);
}

/* A request that the end of the recording cut off would spoil the count. */
static double calls_per_request(const struct dependency *dependency,
                                const struct endpoint *endpoint)
{
    if (dependency->finished_count > 0)
        return (double)dependency->finished_count / (double)endpoint->durations.count;
    return (double)dependency->count / (double)(endpoint->durations.count + endpoint->unfinished);
}

static struct error *write_dependency(const struct inquiry *inquiry,
                                      const struct dependency *dependency, struct table *table)
{
    const struct endpoint *endpoint = &inquiry->endpoints->all.items[dependency->endpoint];
    double each = calls_per_request(dependency, endpoint);
    struct place place = {0};

    if (table_shows_next(table))
        TRY(place_dependency(inquiry, dependency, &place));
    return table_row(table,
                     (struct value[]){
                         value_text(endpoint->name),
                         value_text(call_kind_name(dependency->kind)),
                         value_text(dependency->target),
                         value_real(table_is_for_people(table) ? round(100 * each) / 100 : each),
                         value_real(dependency->time / MILLISECOND),
                         value_uint(dependency->count),
                         value_uint(dependency->failed),
                         value_real(dependency->time / (double)dependency->count / MILLISECOND),
                         value_milliseconds(dependency->longest),
                         value_text(place.text),
                     });
}

struct error *write_calls(const struct inquiry *inquiry, size_t top, struct table *table)
{
    static const struct column columns[] = {
        {"endpoint"},
        {"kind"},
        {"target"},
        {"calls_per_request", COLUMN_ID},
        {"total_ms", COLUMN_DURATION, COLUMN_SUMMED},
        {"count", COLUMN_COUNT, COLUMN_SUMMED | COLUMN_SPARE},
        {"failed", COLUMN_COUNT, COLUMN_SPARE},
        {"mean_ms", COLUMN_DURATION, COLUMN_SPARE},
        {"max_ms", COLUMN_DURATION, COLUMN_SPARE},
        {"place"},
    };
    static const struct table_spec spec = {"requests", "calls", TABLE_COLUMNS(columns)};
    CLEANUP(vec_deinit) VEC(const struct dependency *) ranking = {0};

    vec_for_each (dependency, &inquiry->endpoints->dependencies)
        TRY(vec_push(&ranking, dependency));
    vec_sort(&ranking, costliest_first);
    TRY(table_begin(table, &spec));
    for (size_t i = 0; i < MIN(ranking.count, top ?: SIZE_MAX); i++)
        TRY(write_dependency(inquiry, ranking.items[i], table));
    return table_end(table);
}

static const char *state_of(const struct request_cause *cause)
{
    switch (cause->reason) {
    case REASON_GC:
        return "paused by the GC";
    case REASON_CALL:
        return "in a call";
    case REASON_LINE:
        return request_state_name(cause->line.state);
    default:
        return NULL;
    }
}

static struct error *write_request(const struct inquiry *inquiry,
                                   const struct kept_request *request, struct table *table)
{
    int64_t duration = period_length(request->period);
    struct guid_text activity = guid_text(&request->activity);
    struct request_cause cause = {0};
    uint64_t calls = 0;

    if (table_shows_next(table))
        TRY(find_request_cause(inquiry, request, &cause));
    vec_for_each (tally, &request->calls)
        calls += tally->count;

    bool has_cause = cause.reason != REASON_UNKNOWN;
    bool is_foreign = cause.reason == REASON_LINE && cause.place.leaf && !cause.place.method;
    return table_row(
        table, (struct value[]){
                   value_text(inquiry->endpoints->all.items[request->endpoint].name),
                   value_milliseconds(request->period.start),
                   value_milliseconds(duration),
                   value_if(request->is_finished && request->status, value_uint(request->status)),
                   value_uint(calls),
                   value_milliseconds(cause.gc_time),
                   value_if(has_cause, value_percent((uint64_t)cause.time, (uint64_t)duration)),
                   value_text(state_of(&cause)),
                   value_text(is_foreign ? NO_USER_CODE_LABEL : cause.place.text),
                   value_text(cause.reason == REASON_CALL ? cause.calls->target : NULL),
                   value_bool(request->is_finished),
                   value_text(request->path),
                   report_pid(inquiry->report, request->process),
                   value_text(activity.text),
               });
}

static int slowest_first(const void *left, const void *right)
{
    return kept_slowest_first(*(const struct kept_request *const *)left,
                              *(const struct kept_request *const *)right);
}

struct error *write_request_list(const struct inquiry *inquiry, const kept_request_list *requests,
                                 struct table *table)
{
    const struct column columns[] = {
        {"endpoint"},
        {"start_ms", COLUMN_TIME},
        {"duration_ms", COLUMN_DURATION, COLUMN_SUMMED},
        {"status", COLUMN_ID},
        {"calls", COLUMN_COUNT, COLUMN_SPARE},
        {"gc_ms", COLUMN_DURATION, COLUMN_SPARE},
        {"percent", COLUMN_PERCENT, COLUMN_SPARE},
        {"state"},
        {"place"},
        {"target"},
        {"finished", COLUMN_TEXT, COLUMN_HIDDEN},
        {"path", COLUMN_TEXT, COLUMN_HIDDEN},
        {"pid", COLUMN_ID, report_pid_flags(inquiry->report)},
        {"activity_id", COLUMN_TEXT, COLUMN_HIDDEN},
    };
    const struct table_spec spec = {"requests", "requests", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (request, requests)
        TRY(write_request(inquiry, *request, table));
    return table_end(table);
}

struct error *write_requests(const struct inquiry *inquiry, struct table *table)
{
    CLEANUP(vec_deinit) kept_request_list ranking = {0};

    vec_for_each (endpoint, &inquiry->endpoints->all) {
        vec_for_each (request, &endpoint->kept)
            TRY(vec_push(&ranking, request));
    }
    vec_sort(&ranking, slowest_first);
    return write_request_list(inquiry, &ranking, table);
}
