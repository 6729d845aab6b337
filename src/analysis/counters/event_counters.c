#include "analysis/counters/event_counters.h"

#include <math.h>

#include "base/match.h"

#define SERIES_PREFIX "Interval="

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
    if (counters->all.count == 0 || strcmp(reading->name, "cpu-usage") != 0 ||
        strcmp(reading->provider, RUNTIME_COUNTERS) != 0)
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
    const struct instrument instrument = {
        reading.provider, reading.name, reading.tags, reading.unit, text_of(payload, "DisplayName"),
        reading.kind};
    if (!reader->counters->sink)
        TRY(instruments_add(&reader->counters->instruments, &instrument, 0));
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
