#include "analysis/counters/meters.h"

#include <math.h>
#include <stdio.h>

#include "base/wording.h"

#define INSTRUMENT_FIELDS "sessionId", "meterName", "instrumentName", "unit", "tags"

/* Where the fields lie: in the events of instruments, of failures, and of a mismatch. */
enum {
    SESSION,
    METER,
    INSTRUMENT,
    UNIT,
    TAGS,
    VALUE,
    TOTAL
};

enum {
    MESSAGE = 1
};

enum {
    CLIENT,
    THEIR_INTERVAL,
    THEIR_HISTOGRAMS,
    THEIR_TIME_SERIES
};

static bool is_ours(const struct meters *meters, const struct value *fields)
{
    return strcmp(value_as_text(&fields[SESSION]), meters->session_id) == 0;
}

/* Whether the instrument was selected. If so, its provider is known to be a Meter. */
static bool claim(struct meters *meters, const struct value *fields)
{
    struct counter_selector *selector =
        counter_selectors_find(&meters->counters->selectors, value_as_text(&fields[METER]),
                               value_as_text(&fields[INSTRUMENT]));

    if (!selector || selector->skips_meter || !is_ours(meters, fields))
        return false;
    selector->has_meter = true;
    return true;
}

/* Numbers come as text, and an empty one means that nothing was measured. */
static double number_in(const char *text)
{
    char *end;
    double number = strtod(text, &end);

    return end == text ? NAN : number;
}

static struct reading reading_of(const struct meters *meters, const struct event *event,
                                 const struct value *fields, enum series_kind kind)
{
    return (struct reading){
        .provider = value_as_text(&fields[METER]),
        .name = value_as_text(&fields[INSTRUMENT]),
        .tags = value_as_text(&fields[TAGS]),
        .statistic = "",
        .unit = value_as_text(&fields[UNIT]),
        .kind = kind,
        .is_from_meter = true,
        .collected_at = meters->collected_at,
        .time = event->time,
        .interval = meters->interval,
        .value = number_in(value_as_text(&fields[VALUE])),
        .total = number_in(value_as_text(&fields[TOTAL])),
    };
}

static struct error *add_value(struct meters *meters, const struct event *event,
                               const struct value *fields, enum series_kind kind)
{
    struct reading reading = reading_of(meters, event, fields, kind);

    return claim(meters, fields) ? counters_add(meters->counters, &reading) : NULL;
}

static struct error *on_message(void *context, const struct event *event,
                                const struct value *fields)
{
    struct meters *meters = context;

    (void)event;
    (void)fields;
    meters->has_answered = true;
    return NULL;
}

static struct error *on_instrument(void *context, const struct event *event,
                                   const struct value *fields)
{
    (void)event;
    claim(context, fields);
    return NULL;
}

static struct error *on_counter(void *context, const struct event *event,
                                const struct value *fields)
{
    return add_value(context, event, fields, SERIES_COUNTER);
}

static struct error *on_gauge(void *context, const struct event *event, const struct value *fields)
{
    return add_value(context, event, fields, SERIES_GAUGE);
}

/* .NET 7 gives only the change, and that is shown as a counter's. */
static struct error *on_up_down(void *context, const struct event *event,
                                const struct value *fields)
{
    struct meters *meters = context;
    struct reading reading = reading_of(meters, event, fields, SERIES_UP_DOWN);

    if (fields[TOTAL].kind == VALUE_NULL)
        return on_counter(context, event, fields);
    reading.value = TAKE_AND_RESET(reading.total, NAN);
    return claim(meters, fields) ? counters_add(meters->counters, &reading) : NULL;
}

/* Its quantiles read "0.5=12;0.95=20;0.99=31". Newer runtimes count the measurements too. */
static struct error *on_histogram(void *context, const struct event *event,
                                  const struct value *fields)
{
    struct meters *meters = context;
    struct reading reading = reading_of(meters, event, fields, SERIES_HISTOGRAM);
    char percentile[32];

    if (!claim(meters, fields))
        return NULL;
    reading.statistic = percentile;
    for (const char *at = value_as_text(&fields[VALUE]); *at; at += strspn(at, ";")) {
        const char *equals = at + strcspn(at, "=;");
        snprintf(percentile, sizeof(percentile), "p%g", 100 * number_in(at));
        reading.value = *equals == '=' ? number_in(equals + 1) : NAN;
        TRY(counters_add(meters->counters, &reading));
        at += strcspn(at, ";");
    }
    if (!value_is_number(&fields[TOTAL]))
        return NULL;
    reading.statistic = "count";
    reading.unit = "";
    reading.kind = SERIES_COUNTER;
    reading.value = value_as_real(&fields[TOTAL]);
    return counters_add(meters->counters, &reading);
}

/* A starved process skips collections, so a rate needs the time that has really passed. */
static struct error *on_collection_start(void *context, const struct event *event,
                                         const struct value *fields)
{
    struct meters *meters = context;

    if (!is_ours(meters, fields))
        return NULL;
    if (meters->collected_at)
        meters->interval = elapsed(meters->collected_at, event->time);
    meters->collected_at = event->time;
    return NULL;
}

static struct error *on_collection_stop(void *context, const struct event *event,
                                        const struct value *fields)
{
    struct meters *meters = context;

    (void)event;
    if (is_ours(meters, fields))
        counters_note_gaps(meters->counters, meters->collected_at);
    return NULL;
}

static struct error *on_limit(void *context, const struct event *event, const struct value *fields)
{
    struct meters *meters = context;
    bool is_of_histograms = strcmp(event->type->name, "HistogramLimitReached") == 0;

    if (!is_ours(meters, fields))
        return NULL;
    return counters_warn(meters->counters,
                         "some %s are missing; %s allows more, which take memory in the process",
                         is_of_histograms ? "histograms" : "series",
                         is_of_histograms ? reword("a higher limit on histograms")
                                          : reword("a higher limit on series"));
}

static struct error *on_failure(void *context, const struct event *event,
                                const struct value *fields)
{
    struct meters *meters = context;
    const char *message = value_as_text(&fields[MESSAGE]);

    (void)event;
    if (!is_ours(meters, fields))
        return NULL;
    return counters_warn(meters->counters, "reading Meters failed in the process: %.*s",
                         (int)strcspn(message, "\r\n"), message);
}

/* It names the session that runs: ours if a later tool was refused, or one to listen in on. */
static struct error *on_refusal(void *context, const struct event *event,
                                const struct value *fields)
{
    struct meters *meters = context;

    (void)event;
    if (is_ours(meters, fields))
        return NULL;
    TRY_ALLOC(meters->session_id =
                  arena_string(&meters->counters->arena, value_as_text(&fields[SESSION])));
    meters->interval = 0; /* until it is measured */
    return counters_warn(meters->counters, "another tool has the Meters to itself, and only those "
                                           "that it asked for are shown");
}

static struct error *on_mismatch(void *context, const struct event *event,
                                 const struct value *fields)
{
    struct meters *meters = context;
    double seconds = number_in(value_as_text(&fields[THEIR_INTERVAL]));

    (void)event;
    if (strcmp(value_as_text(&fields[CLIENT]), meters->client_id) != 0)
        return NULL;
    if (seconds > 0 && seconds < 1e9)
        meters->interval = llround(seconds * SECOND);
    return counters_warn(
        meters->counters,
        reword("another tool reads Meters, and only those that it asked for are shown. To join it, "
               "use an interval of %s seconds, and limits of %s histograms and %s series"),
        value_as_text(&fields[THEIR_INTERVAL]), value_as_text(&fields[THEIR_HISTOGRAMS]),
        value_as_text(&fields[THEIR_TIME_SERIES]));
}

static const struct subscription subscriptions[] = {
    {METERS_PROVIDER, "Message", on_message},
    {METERS_PROVIDER, "BeginInstrumentReporting", on_instrument, {INSTRUMENT_FIELDS}},
    {METERS_PROVIDER,
     "CounterRateValuePublished",
     on_counter,
     {INSTRUMENT_FIELDS, "rate", "value"}},
    {METERS_PROVIDER,
     "UpDownCounterRateValuePublished",
     on_up_down,
     {INSTRUMENT_FIELDS, "rate", "value"}},
    {METERS_PROVIDER, "GaugeValuePublished", on_gauge, {INSTRUMENT_FIELDS, "lastValue", "value"}},
    {METERS_PROVIDER,
     "HistogramValuePublished",
     on_histogram,
     {INSTRUMENT_FIELDS, "quantiles", "count"}},
    {METERS_PROVIDER, "CollectionStart", on_collection_start, {"sessionId"}},
    {METERS_PROVIDER, "CollectionStop", on_collection_stop, {"sessionId"}},
    {METERS_PROVIDER, "*LimitReached", on_limit, {"sessionId"}},
    {METERS_PROVIDER, "Error", on_failure, {"sessionId", "errorMessage"}},
    {METERS_PROVIDER, "*CallbackError", on_failure, {"sessionId", "errorMessage"}},
    {METERS_PROVIDER, "MultipleSessionsNotSupportedError", on_refusal, {"runningSessionId"}},
    {METERS_PROVIDER,
     "MultipleSessionsConfiguredIncorrectlyError",
     on_mismatch,
     {"clientId", "expectedRefreshInterval", "expectedMaxHistograms", "expectedMaxTimeSeries"}},
    {0},
};

struct error *meters_subscribe(struct meters *meters, struct dispatcher *dispatcher)
{
    return dispatcher_subscribe(dispatcher, subscriptions, meters);
}
