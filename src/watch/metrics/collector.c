#include "watch/metrics/collector.h"

#include "base/clock.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "capture/precautions.h"
#include "clr/runtimes.h"
#include "watch/metrics/meter_metrics.h"

#define USUAL_METERS                                                                               \
    "Microsoft.AspNetCore.Hosting,Microsoft.AspNetCore.Server.Kestrel,System.Net.Http"

#define BUFFER_BYTES (4 * MB)
#define SILENT_INTERVALS 3
#define SILENCE_GRACE (5 * SECOND)
#define LONGEST_REST (2 * MINUTE)

/*
 * A process that has never run a task hangs for good if it exits just as its Meters are first
 * collected. One that has no thread pool is spared them until it is unlikely to exit just then.
 */
#define POOL_THREAD ".NET TP Worker"
#define AGE_FOR_METERS (100 * SECOND)

enum {
    EVENTS_IN_A_TURN = 2000,
    MAX_SESSION_TYPES = 512,
    MAX_DESCRIPTION_BYTES = 4 << 20,
    MAX_DISCOVERED_BYTES = 8 << 10,
};

static struct error *parse_meters(const struct metric_settings *settings,
                                  struct counter_selectors *selectors)
{
    for (size_t i = 0; i < settings->meters.count; i++)
        TRY(error_context(counter_selectors_parse(selectors, settings->meters.items[i]),
                          reword("the list of Meters")));
    return NULL;
}

struct error *metric_settings_check(const struct metric_settings *settings)
{
    CLEANUP(counter_selectors_deinit) struct counter_selectors selectors = {0};

    TRY(parse_meters(settings, &selectors));
    vec_for_each (selector, &selectors.all) {
        if (selector->skips_meter)
            return error_usage("%s takes no EventCounters", reword("the list of Meters"));
    }
    return NULL;
}

static void close_session(struct collector *collector)
{
    struct counter_session *session = &collector->session;

    error_destroy(session->failure);
    ipc_exchange_deinit(&session->greeting);
    for (size_t i = 0; i < MECHANISM_COUNT; i++) {
        session_reader_deinit(&session->streams[i].reader);
        provider_list_deinit(&session->streams[i].providers);
    }
    masker_deinit(&session->masker);
    dispatcher_deinit(&session->dispatcher);
    meter_choice_deinit(&session->meter_choice);
    counters_deinit(&session->counters);
    catalog_deinit(&session->catalog);
    *session = (struct counter_session){0};
    collector->state = COLLECTOR_RESTING;
}

void collector_init(struct collector *collector, const struct metric_settings *settings,
                    struct ipc_client *client)
{
    *collector = (struct collector){
        .settings = settings,
        .client = client,
        .runtime.set.max_series = settings->max_series,
        .meters.max_series = settings->max_series,
    };
}

void collector_deinit(struct collector *collector)
{
    close_session(collector);
    runtime_metrics_deinit(&collector->runtime);
    metric_set_deinit(&collector->meters);
    buffer_deinit(&collector->discovered);
    interner_deinit(&collector->known_names);
}

/* That the process has gone, the daemon will see and tell. */
void collector_fail(struct collector *collector, struct error *error)
{
    int64_t rest = SECOND << MIN(collector->failures, 16);

    if (collector->failures++ == 0 && !error_is(error, ERROR_GONE))
        notify_error(collector->client->observer, error_context(TAKE(error), "no metrics for now"));
    error_destroy(error);
    close_session(collector);
    collector->start_at = deadline_after(MIN(rest, LONGEST_REST));
}

static struct error *on_reading(struct counters *counters, const struct reading *reading)
{
    struct collector *collector = CONTAINER_OF(counters, struct collector, session.counters);
    struct counter_session *session = &collector->session;

    if (strcmp(reading->provider, RUNTIME_COUNTERS) != 0)
        return reading->is_from_meter
                   ? meter_metrics_add(&collector->meters, reading, &counters->instruments)
                   : NULL;
    if (reading->is_from_meter == collector->uses_event_counters)
        return NULL;
    session->heard_at = clock_monotonic();
    collector->failures = 0;
    TRY(runtime_metrics_add(&collector->runtime, reading));
    if (reading->is_from_meter || strcmp(reading->name, "cpu-usage") != 0)
        return NULL;
    const struct source *source = session->streams[BY_EVENT_COUNTERS].reader.source;
    return runtime_metrics_set_processors(&collector->runtime, source ? source->info.processors : 0,
                                          reading->time);
}

static struct error *on_throw(void *context, const struct event *event, const struct value *fields)
{
    struct collector *collector = context;

    (void)event;
    return runtime_metrics_add_throw(&collector->runtime, value_as_text(&fields[0]));
}

/* Tools can share Meters only under the usual limits, so those hold for as long as they suffice. */
static struct error *on_histogram_limit(void *context, const struct event *event,
                                        const struct value *fields)
{
    struct collector *collector = context;

    (void)event;
    (void)fields;
    if (collector->settings->max_histograms > USUAL_MAX_HISTOGRAMS &&
        !TAKE_AND_RESET(collector->needs_histograms, true))
        collector->session.wants_more = true;
    collector->meters.dropped_values += !collector->session.wants_more;
    collector->session.meters.is_limit_expected = collector->session.wants_more;
    return NULL;
}

static struct error *on_description(void *context, const struct event *event,
                                    const struct value *fields)
{
    struct collector *collector = context;

    (void)fields;
    collector->session.description_bytes += event->size;
    return NULL;
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "ExceptionThrown", on_throw, {"ExceptionType"}},
    {METERS_PROVIDER, "HistogramLimitReached", on_histogram_limit},
    {METERS_PROVIDER, "*Instrument*", on_description},
    {METERS_PROVIDER, "MultipleSessions*", on_description},
    {0},
};

static struct error *plan_meters(struct collector *collector)
{
    const struct metric_settings *settings = collector->settings;
    struct counter_session *session = &collector->session;
    unsigned major = collector->client->runtime.major;
    bool is_shared = runtime_has(major, RUNTIME_SHARES_METERS);
    CLEANUP(buffer_deinit) struct buffer names = {0};

    if (!collector->uses_event_counters)
        TRY(counter_selectors_parse(&session->counters.selectors, RUNTIME_COUNTERS));
    if (is_shared)
        TRY(counter_selectors_parse(&session->counters.selectors, USUAL_METERS));
    TRY(parse_meters(settings, &session->counters.selectors));
    session->meter_client = meter_client_create();
    session->meters =
        (struct meters){&session->counters, is_shared ? SHARED_METERS : session->meter_client.id,
                        session->meter_client.id, settings->interval};
    session->meter_choice = (struct meter_choice){&session->counters, major};
    meter_choice_append_known(&session->meter_choice, &names);
    buffer_puts(&names, buffer_string(&collector->discovered));
    TRY(buffer_check(&names));
    if (names.size == 0 || !collector->may_use_meters)
        return NULL;

    bool discovers = is_shared && meter_choice_needs_discovery(&session->meter_choice);
    return providers_add_meters(
        &session->streams[BY_METERS].providers,
        &(struct meter_request){
            session->meters.session_id, session->meter_client.id, buffer_string(&names),
            METER_MESSAGES | METER_VALUES | (discovers ? METER_INSTRUMENTS : 0), settings->interval,
            collector->needs_histograms ? settings->max_histograms
                                        : MIN(settings->max_histograms, USUAL_MAX_HISTOGRAMS),
            MAX(settings->max_series, USUAL_MAX_TIME_SERIES)});
}

static struct error *plan_event_counters(struct collector *collector)
{
    struct counter_session *session = &collector->session;
    struct provider_list *providers = &session->streams[BY_EVENT_COUNTERS].providers;

    session->event_counters =
        (struct event_counters){&session->counters, collector->settings->interval};
    if (!collector->uses_event_counters)
        return NULL;
    TRY(providers_add_event_counters(providers, RUNTIME_COUNTERS, collector->settings->interval));
    return provider_list_add(
        providers, (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_EXCEPTION, LEVEL_ERROR});
}

static void start_next_stream(void *context, struct error *outcome)
{
    struct collector *collector = context;
    struct counter_session *session = &collector->session;

    while (!outcome && session->next_stream < MECHANISM_COUNT) {
        struct counter_stream *stream = &session->streams[session->next_stream++];
        if (stream->providers.all.count == 0)
            continue;
        session_reader_begin(
            &stream->reader, collector->client,
            &(struct eventpipe_request){stream->providers.all.items, stream->providers.all.count,
                                        affordable_buffer(collector->client, BUFFER_BYTES)},
            &(struct source_options){&session->catalog, .any_order = true, .without_stacks = true},
            (struct continuation){start_next_stream, collector});
        stream->reader.session.is_unhurried = true;
        return;
    }
    session->failure = outcome;
    session->started_at = clock_monotonic();
    collector->state = COLLECTOR_RUNNING;
    collector->sessions += !outcome;
}

static struct error *plan_session(struct collector *collector)
{
    struct counter_session *session = &collector->session;

    session->counters =
        (struct counters){.observer = collector->client->observer, .sink = on_reading};
    collector->uses_event_counters |=
        !collector->may_use_meters ||
        !runtime_has(collector->client->runtime.major, RUNTIME_HAS_OWN_METER);
    TRY(check_room_to_trace(collector->client));
    TRY(plan_meters(collector) ?: plan_event_counters(collector));
    TRY(dispatcher_subscribe(&session->dispatcher, subscriptions, collector));
    TRY(event_counters_subscribe(&session->event_counters, &session->dispatcher));
    return meters_subscribe(&session->meters, &session->dispatcher);
}

static void on_greeted(void *collector, struct error *outcome)
{
    start_next_stream(collector, outcome ?: plan_session(collector));
}

/* A greeting comes first each time, so no session is asked of a process that does not answer. */
static void begin(struct collector *collector)
{
    collector->state = COLLECTOR_STARTING;
    ipc_begin_greeting(&collector->session.greeting, collector->client,
                       (struct continuation){on_greeted, collector});
}

static struct error *read_events(struct collector *collector, struct session_reader *reader)
{
    struct counter_session *session = &collector->session;
    const struct event *event;

    for (int i = 0; i < EVENTS_IN_A_TURN; i++) {
        TRY(session_reader_next(reader, &event));
        if (!event)
            return error_of_kind(ERROR_GONE, "its session has ended");
        if (event_is_loss(event))
            collector->lost_events += load_u64(event->payload);
        struct event masked = *event;
        TRY(masker_apply(&session->masker, &masked) ?: dispatch(&session->dispatcher, &masked));
    }
    return NULL;
}

static struct error *read_stream(struct collector *collector, struct counter_stream *stream)
{
    const struct eventpipe_session *pipe = &stream->reader.session;

    if (!stream->has_more && !pipe->has_ended && backlog_size(&pipe->backlog) == 0)
        return NULL;
    struct error *error = read_events(collector, &stream->reader);
    stream->has_more = !error;
    TRY(error == AGAIN ? NULL : error);
    /* A new session forgets them, which also serves a process that keeps making Meters. */
    if (collector->session.catalog.added_types > MAX_SESSION_TYPES ||
        collector->session.description_bytes > MAX_DESCRIPTION_BYTES)
        return error_of_kind(ERROR_LIMIT, "it has described too many instruments or events");
    return NULL;
}

bool collector_read(struct collector *collector)
{
    struct counter_stream *streams = collector->session.streams;

    if (collector->state != COLLECTOR_RUNNING)
        return false;
    struct error *error = TAKE(collector->session.failure);
    for (size_t i = 0; i < MECHANISM_COUNT && !error; i++)
        error = read_stream(collector, &streams[i]);
    if (error)
        collector_fail(collector, error);
    return streams[BY_METERS].has_more || streams[BY_EVENT_COUNTERS].has_more;
}

bool collector_is_cut_off(const struct collector *collector)
{
    const struct counter_stream *streams = collector->session.streams;

    return streams[BY_METERS].reader.session.has_ended ||
           streams[BY_EVENT_COUNTERS].reader.session.has_ended;
}

uint64_t collector_bytes_read(const struct collector *collector)
{
    const struct counter_stream *streams = collector->session.streams;

    return streams[BY_METERS].reader.session.bytes_read +
           streams[BY_EVENT_COUNTERS].reader.session.bytes_read;
}

static int64_t longest_silence(const struct collector *collector)
{
    return SILENT_INTERVALS *
               MAX(collector->settings->interval, collector->session.meters.interval) +
           SILENCE_GRACE;
}

bool collector_is_up(const struct collector *collector)
{
    return collector->session.heard_at &&
           clock_monotonic() - collector->session.heard_at <= longest_silence(collector);
}

static struct error *discover_meters(struct collector *collector)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};

    TRY(meter_choice_append_new(&collector->session.meter_choice, &names));
    for (char *rest = *buffer_string(&names) ? names.data : NULL, *name;
         (name = strsep(&rest, ","));) {
        uint32_t known = interner_count(&collector->known_names), id;
        if (collector->discovered.size + strlen(name) >= MAX_DISCOVERED_BYTES)
            break;
        TRY(intern_string(&collector->known_names, name, &id));
        if (id == known)
            buffer_printf(&collector->discovered, ",%s", name);
        collector->session.wants_more |= id == known;
    }
    return buffer_check(&collector->discovered);
}

/* Another tool may have the Meters to itself, or the program may have been built without them. */
static void give_up_runtime_meter(struct collector *collector)
{
    collector->uses_event_counters = true;
    collector->session.wants_more = true;
    notify(collector->client->observer, NOTICE_DETAIL,
           "The runtime's Meter gives nothing, so its EventCounters are read instead.");
}

static struct error *check_session(struct collector *collector)
{
    struct counter_session *session = &collector->session;
    int64_t now = clock_monotonic();

    TRY(discover_meters(collector));
    if (now - MAX(session->started_at, session->heard_at) <= longest_silence(collector))
        return NULL;
    /* It goes on where it left off. */
    if (ipc_is_stopped(collector->client)) {
        session->started_at = now;
        return NULL;
    }
    if (session->heard_at || collector->uses_event_counters)
        return error_of_kind(ERROR_TIMEOUT, "its counters have been silent for %s",
                             human_duration(longest_silence(collector)).text);
    give_up_runtime_meter(collector);
    return NULL;
}

static void consider_meters(struct collector *collector, const struct usage *usage)
{
    if (collector->may_use_meters || collector->state == COLLECTOR_STARTING)
        return;
    bool has_changed = TAKE_AND_RESET(collector->seen_threads, usage->threads) != usage->threads;
    collector->may_use_meters =
        collector->settings->starts_meters_at_once || usage->age >= AGE_FOR_METERS ||
        (has_changed && process_find_thread(collector->client->process.pid, POOL_THREAD));
    collector->session.wants_more =
        collector->may_use_meters && collector->state == COLLECTOR_RUNNING;
}

void collector_tend(struct collector *collector, const struct usage *usage)
{
    struct counter_session *session = &collector->session;

    consider_meters(collector, usage);
    if (collector->state == COLLECTOR_RUNNING && !session->failure) {
        struct error *error = check_session(collector);
        if (error)
            collector_fail(collector, error);
        else if (session->wants_more &&
                 clock_monotonic() >=
                     session->streams[BY_METERS].reader.session.first_collection.until)
            close_session(collector);
    }
    if (collector->state == COLLECTOR_RESTING && clock_monotonic() >= collector->start_at)
        begin(collector);
}

void collector_expose(const struct collector *collector, const char *target_labels,
                      struct exposition *exposition)
{
    runtime_metrics_expose(&collector->runtime, target_labels, longest_silence(collector),
                           exposition);
    metric_set_expose(&collector->meters, target_labels, longest_silence(collector), exposition);
}
