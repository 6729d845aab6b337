#include "analysis/counters/meters.h"

#include <math.h>
#include <stdio.h>

#include "base/wording.h"

#define INSTRUMENT_FIELDS "sessionId", "meterName", "instrumentName", "unit", "instrumentId", "tags"
#define DESCRIPTION_FIELDS                                                                         \
    INSTRUMENT_FIELDS, "meterTags", "instrumentTags", "instrumentType", "description"

/* Where the fields lie: in the events of values, of descriptions, of failures, and of a mismatch.
 */
enum {
    SESSION,
    METER,
    INSTRUMENT,
    UNIT,
    ID,
    TAGS,
    VALUE,
    TOTAL,
    SUM
};

enum {
    METER_TAGS = TAGS + 1,
    INSTRUMENT_TAGS,
    TYPE,
    DESCRIPTION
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
        .is_empty = !*value_as_text(&fields[VALUE]),
        .collected_at = meters->collected_at,
        .time = event->time,
        .interval = meters->interval,
        .value = number_in(value_as_text(&fields[VALUE])),
        .total = number_in(value_as_text(&fields[TOTAL])),
    };
}

static void append_tags(struct buffer *out, const char *tags)
{
    buffer_puts(out, out->size > 0 && *tags ? "," : "");
    buffer_puts(out, tags);
}

/* Adds it if it is selected, with the tags of its Meter and its instrument before its own. */
static struct error *add_reading(struct meters *meters, const struct value *fields,
                                 struct reading reading)
{
    CLEANUP(buffer_deinit) struct buffer tags = {0};
    struct counters *counters = meters->counters;
    bool is_selected = false;

    if (is_ours(meters, fields))
        TRY(counters_claim(counters, reading.provider, reading.name, &is_selected));
    if (!is_selected)
        return NULL;
    append_tags(&tags, instruments_tags(&counters->instruments, reading.provider, reading.name,
                                        fields[ID].uint));
    append_tags(&tags, reading.tags);
    TRY(buffer_check(&tags));
    reading.tags = buffer_string(&tags);
    return counters_add(counters, &reading);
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

static struct error *on_listed(void *context, const struct event *event, const struct value *fields)
{
    struct meters *meters = context;

    (void)event;
    meters->has_listed |= is_ours(meters, fields);
    return NULL;
}

static enum series_kind kind_of(const char *type)
{
    return strstr(type, "UpDown")      ? SERIES_UP_DOWN
           : strstr(type, "Counter")   ? SERIES_COUNTER
           : strstr(type, "Histogram") ? SERIES_HISTOGRAM
                                       : SERIES_GAUGE;
}

/* The process tells of those that it begins to report, and if asked of all that it has. */
static struct error *on_instrument(void *context, const struct event *event,
                                   const struct value *fields)
{
    struct meters *meters = context;
    CLEANUP(buffer_deinit) struct buffer tags = {0};

    (void)event;
    if (!is_ours(meters, fields))
        return NULL;
    append_tags(&tags, value_as_text(&fields[METER_TAGS]));
    append_tags(&tags, value_as_text(&fields[INSTRUMENT_TAGS]));
    TRY(buffer_check(&tags));
    const struct instrument instrument = {
        .provider = value_as_text(&fields[METER]),
        .name = value_as_text(&fields[INSTRUMENT]),
        .tags = buffer_string(&tags),
        .unit = value_as_text(&fields[UNIT]),
        .description = value_as_text(&fields[DESCRIPTION]),
        .kind = kind_of(value_as_text(&fields[TYPE])),
        .is_from_meter = true,
    };
    TRY(instruments_add(&meters->counters->instruments, &instrument, fields[ID].uint));
    return counters_claim(meters->counters, instrument.provider, instrument.name, &(bool){false});
}

static struct error *on_counter(void *context, const struct event *event,
                                const struct value *fields)
{
    return add_reading(context, fields, reading_of(context, event, fields, SERIES_COUNTER));
}

static struct error *on_gauge(void *context, const struct event *event, const struct value *fields)
{
    return add_reading(context, fields, reading_of(context, event, fields, SERIES_GAUGE));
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
    reading.is_empty = !*value_as_text(&fields[TOTAL]);
    return add_reading(meters, fields, reading);
}

/* Its quantiles read "0.5=12;0.95=20;0.99=31". Newer runtimes count the measurements too. */
static struct error *on_histogram(void *context, const struct event *event,
                                  const struct value *fields)
{
    struct meters *meters = context;
    struct reading reading = reading_of(meters, event, fields, SERIES_HISTOGRAM);
    char percentile[32];

    reading.statistic = percentile;
    for (const char *at = value_as_text(&fields[VALUE]); *at; at += strspn(at, ";")) {
        const char *equals = at + strcspn(at, "=;");
        snprintf(percentile, sizeof(percentile), "p%g", 100 * number_in(at));
        reading.value = *equals == '=' ? number_in(equals + 1) : NAN;
        reading.is_empty = *equals != '=';
        TRY(add_reading(meters, fields, reading));
        at += strcspn(at, ";");
    }
    if (!value_is_number(&fields[TOTAL]))
        return NULL;
    reading.statistic = "count";
    reading.unit = "";
    reading.kind = SERIES_COUNTER;
    reading.value = value_as_real(&fields[TOTAL]);
    reading.sum = value_as_real(&fields[SUM]);
    reading.is_empty = false;
    return add_reading(meters, fields, reading);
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

    if (!is_ours(meters, fields) || meters->is_limit_expected)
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
    {METERS_PROVIDER, "InstrumentPublished", on_instrument, {DESCRIPTION_FIELDS}},
    {METERS_PROVIDER, "BeginInstrumentReporting", on_instrument, {DESCRIPTION_FIELDS}},
    {METERS_PROVIDER, "InitialInstrumentEnumerationComplete", on_listed, {"sessionId"}},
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
     {INSTRUMENT_FIELDS, "quantiles", "count", "sum"}},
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
