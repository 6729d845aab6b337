#include "analysis/counters/event_counters.h"

#include <math.h>

#include "base/match.h"

#define SERIES_PREFIX "Interval="

enum {
    GENERATION_COUNT = 5 /* the last of the vitals */
};

static const struct value *member(const struct value *record, const char *name)
{
    static const struct value missing;

    for (size_t i = 0; record->kind == VALUE_RECORD && i < record->count; i++) {
        if (strcmp(record->items[i].name, name) == 0)
            return &record->items[i];
    }
    return &missing;
}

static const char *text_of(const struct value *record, const char *name)
{
    return value_as_text(member(record, name));
}

/* A provider has one timer for all its listeners, and the shortest interval wins. */
static struct error *check_interval(struct event_counters *reader, const char *provider,
                                    const char *series)
{
    if (!starts_with(series, SERIES_PREFIX))
        return NULL;
    double milliseconds = strtod(series + strlen(SERIES_PREFIX), NULL);
    if (fabs(milliseconds - (double)reader->interval / MILLISECOND) <= 1)
        return NULL;
    return counters_warn(reader->counters,
                         "%s publishes every %g s, since another listener has asked for that",
                         provider, milliseconds / 1000);
}

/* The first is the mean since anyone last asked, or since the machine started. */
static void forget_first_cpu_usage(struct counters *counters, const struct reading *reading)
{
    if (strcmp(reading->name, "cpu-usage") != 0 || strcmp(reading->provider, RUNTIME_COUNTERS) != 0)
        return;
    struct series *newest = &(*vec_last(&counters->all))->series;
    if (newest->count == 1 && strcmp(newest->name, reading->name) == 0)
        newest->history[0] = NAN;
}

static struct error *on_counter(void *context, const struct event *event,
                                const struct value *fields)
{
    struct event_counters *reader = context;
    const struct value *payload = &fields[0];
    bool is_sum = value_is_number(member(payload, "Increment"));
    const struct value *value = member(payload, is_sum ? "Increment" : "Mean");
    double seconds = value_as_real(member(payload, "IntervalSec"));

    if (!value_is_number(value))
        return counters_warn(reader->counters, "%s sends counters in a form that is not known",
                             event->type->provider);
    const struct reading reading = {
        .provider = event->type->provider,
        .name = text_of(payload, "Name"),
        .tags = text_of(payload, "Metadata"),
        .statistic = "",
        .unit = text_of(payload, "DisplayUnits"),
        .kind = is_sum ? SERIES_COUNTER : SERIES_GAUGE,
        .time = event->time,
        .interval = seconds > 0 && seconds < 1e9 ? llround(seconds * SECOND) : 0,
        .value = value_as_real(value),
        .total = NAN,
    };
    TRY(check_interval(reader, reading.provider, text_of(payload, "Series")));
    TRY(counters_add(reader->counters, &reading));
    forget_first_cpu_usage(reader->counters, &reading);
    return NULL;
}

struct error *event_counters_subscribe(struct event_counters *reader, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {"*", "EventCounters", on_counter, {"Payload"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, reader);
}

static const struct series *runtime_series(const struct counters *counters, const char *name)
{
    vec_for_each (each, &counters->all) {
        const struct series *series = &(*each)->series;
        if (!(*each)->is_from_meter && strcmp(series->name, name) == 0 &&
            strcmp(series->provider, RUNTIME_COUNTERS) == 0)
            return series;
    }
    return NULL;
}

/* The sizes are those that the last collection left, and all 0 before the first. */
static void excuse_generations(struct vital *generations)
{
    for (size_t i = 0; i < GENERATION_COUNT; i++) {
        if (generations[i].series && series_value(generations[i].series, 0) != 0)
            return;
    }
    for (size_t i = 0; i < GENERATION_COUNT; i++) {
        if (TAKE(generations[i].series))
            generations[i].excuse = "no GC yet";
    }
}

void event_counters_vitals(const struct counters *counters, struct vital vitals[VITAL_COUNT])
{
    static const struct {
        const char *label;
        const char *name;
        const char *older_name;
    } sources[VITAL_COUNT] = {
        {"CPU", "cpu-usage"},
        {"Working set", "working-set"},
        {"Allocation", "alloc-rate"},
        {"Exceptions", "exception-count"},
        {"Lock waits", "monitor-lock-contention-count"},
        {"Pool threads", "threadpool-thread-count"},
        {"Pool queue", "threadpool-queue-length"},
        {"Pool work", "threadpool-completed-items-count"},
        {"GC pauses", "total-pause-time-by-gc", "time-in-gc"},
        {"Full GCs", "gen-2-gc-count"},
        {"GC heap", "gc-heap-size"},
        {"  Gen 0", "gen-0-size"},
        {"  Gen 1", "gen-1-size"},
        {"  Gen 2", "gen-2-size"},
        {"  Large", "loh-size"},
        {"  Pinned", "poh-size"},
    };

    for (size_t i = 0; i < VITAL_COUNT; i++) {
        vitals[i] = (struct vital){sources[i].label, runtime_series(counters, sources[i].name)};
        if (!vitals[i].series && sources[i].older_name)
            vitals[i].series = runtime_series(counters, sources[i].older_name);
    }
    excuse_generations(vitals + VITAL_COUNT - GENERATION_COUNT);
}
