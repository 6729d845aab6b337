#include "jobs/counter_watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "clr/runtimes.h"
#include "session/backends/eventpipe.h"

#define BUFFER_BYTES (16 * MB)
#define KEYWORD_METER_MESSAGES 0x1
#define KEYWORD_METER_VALUES 0x2
#define SHARED_SESSION "SHARED"

/* A counter's first increase comes with the second interval. */
#define SILENT_INTERVALS 3
#define SILENCE_GRACE (5 * SECOND)

/* A program that was built without Meters never answers. */
#define METERS_TIMEOUT (5 * SECOND)

/* The process parses it in its own culture, where a point may separate thousands. */
static struct human seconds_text(int64_t interval)
{
    struct human human;

    if (interval % SECOND == 0)
        snprintf(human.text, sizeof(human.text), "%" PRId64, interval / SECOND);
    else
        snprintf(human.text, sizeof(human.text), "%" PRId64 "e-3", interval / MILLISECOND);
    return human;
}

static struct error *enable_event_counters(struct counter_watch *watch, const char *provider)
{
    struct provider_list *providers = &watch->plan.providers;
    const char *arguments = arena_printf(&providers->texts, "EventCounterIntervalSec=%s",
                                         seconds_text(watch->settings->interval).text);

    TRY_ALLOC(arguments);
    if (provider_list_find(providers, provider))
        return NULL;
    return provider_list_add(
        providers, (struct eventpipe_provider){provider, 0, LEVEL_INFORMATIONAL, arguments});
}

/* The session for Meters is not taken from other tools where it could bring nothing. */
static bool may_be_meter(const struct counter_watch *watch, const struct counter_selector *selector)
{
    return !selector->skips_meter &&
           (runtime_has(watch->client->runtime.major, RUNTIME_HAS_OWN_METER) ||
            strcasecmp(selector->provider, RUNTIME_COUNTERS) != 0);
}

static struct error *enable_meters(struct counter_watch *watch)
{
    const struct watch_settings *settings = watch->settings;
    struct provider_list *providers = &watch->plan.providers;
    CLEANUP(buffer_deinit) struct buffer names = {0};

    vec_for_each (selector, &watch->counters.selectors.all) {
        if (may_be_meter(watch, selector))
            buffer_printf(&names, "%s%s%s%s", names.size > 0 ? "," : "", selector->provider,
                          selector->name ? "\\" : "", selector->name ?: "");
    }
    TRY(buffer_check(&names));
    if (names.size == 0)
        return NULL;
    const char *arguments = arena_printf(
        &providers->texts,
        "SessionId=%s;ClientId=%s;Metrics=%s;RefreshInterval=%s;MaxHistograms=%" PRIu64
        ";MaxTimeSeries=%" PRIu64,
        watch->meters.session_id, watch->client_id, buffer_string(&names),
        seconds_text(settings->interval).text, settings->max_histograms, settings->max_time_series);
    TRY_ALLOC(arguments);
    return provider_list_add(
        providers,
        (struct eventpipe_provider){METERS_PROVIDER, KEYWORD_METER_MESSAGES | KEYWORD_METER_VALUES,
                                    LEVEL_INFORMATIONAL, arguments});
}

/* A runtime counts the clients of its Meters by their ids, so each session needs a new one. */
static struct error *plan_meters(struct counter_watch *watch)
{
    bool is_shared = runtime_has(watch->client->runtime.major, RUNTIME_SHARES_METERS);

    snprintf(watch->client_id, sizeof(watch->client_id), "clrlens-%d-%" PRIx64, getpid(),
             (uint64_t)clock_utc());
    watch->meters = (struct meters){&watch->counters, is_shared ? SHARED_SESSION : watch->client_id,
                                    watch->client_id, watch->settings->interval};
    return enable_meters(watch);
}

static struct error *plan_event_counters(struct counter_watch *watch)
{
    bool has_vitals = !watch->counters.table;

    if (has_vitals)
        TRY(enable_event_counters(watch, RUNTIME_COUNTERS));
    vec_for_each (selector, &watch->counters.selectors.all)
        TRY(enable_event_counters(watch, selector->provider));
    return NULL;
}

/* Starts a session of the providers that were planned, if there are any. */
static struct error *start_planned(struct counter_watch *watch, bool resumes)
{
    const struct runtime_feed_options options = {
        &watch->plan, {&watch->catalog, .without_stacks = true}, .resumes = resumes};

    if (plan_is_empty(&watch->plan))
        return NULL;
    TRY(live_add(watch->live, eventpipe_backend_create(&options)));
    TRY(live_start(watch->live));
    watch->plan.providers.all.count = 0;
    return NULL;
}

static struct error *parse_selectors(const struct words *lists, struct counter_selectors *selectors)
{
    for (size_t i = 0; i < lists->count; i++)
        TRY(error_context(counter_selectors_parse(selectors, lists->items[i]),
                          reword("the list of counters")));
    vec_for_each (selector, &selectors->all) {
        if (strcasecmp(selector->provider, METERS_PROVIDER) == 0)
            return error_usage("%s takes the names of Meters, not " METERS_PROVIDER,
                               reword("the list of counters"));
    }
    return lists->count > 0 ? NULL : counter_selectors_parse(selectors, RUNTIME_COUNTERS);
}

struct error *counter_watch_init(struct counter_watch *watch, const struct watch_settings *settings,
                                 bool has_screen, struct caller *caller)
{
    *watch = (struct counter_watch){
        .counters = {.observer = caller->observer},
        .settings = settings,
        .plan = {.observer = caller->observer, BUFFER_BYTES, RUNDOWN_NEVER, .without_stacks = true},
        .event_counters = {&watch->counters, settings->interval},
    };
    TRY(parse_selectors(&settings->counters, &watch->counters.selectors));
    TRY(event_counters_subscribe(&watch->event_counters, &watch->dispatcher));
    TRY(meters_subscribe(&watch->meters, &watch->dispatcher));

    TRY(live_create(&(struct live_options){&settings->live, caller, .keeps_off_stdout = !has_screen,
                                           .hides_command_io = has_screen},
                    &watch->live));
    TRY(live_connect(watch->live));
    watch->client = live_target(watch->live);
    return ipc_greet(watch->client);
}

void counter_watch_deinit(struct counter_watch *watch)
{
    live_cleanup(&watch->live);
    plan_deinit(&watch->plan);
    dispatcher_deinit(&watch->dispatcher);
    counters_deinit(&watch->counters);
    catalog_deinit(&watch->catalog);
}

/* A runtime that waits at its start takes up its Meters only once it has been resumed. */
static struct error *start_after_resuming(struct counter_watch *watch)
{
    struct live *live = watch->live;

    TRY(start_planned(watch, true));
    for (int64_t deadline = deadline_after(METERS_TIMEOUT);
         !watch->meters.has_answered && clock_monotonic() < deadline;) {
        TRY(live_wait(live, deadline));
        TRY(counter_watch_read(watch));
        if (live_has_ended(live) || live_context(live)->mixer.is_stopping)
            return NULL;
    }
    TRY(plan_event_counters(watch));

    /* A brief program may be gone by now. */
    struct error *error = start_planned(watch, false);
    if (error && error->kind != ERROR_CANCELLED)
        notify_error(watch->client->observer,
                     error_context(TAKE(error), "cannot read EventCounters"));
    return error;
}

/* .NET 10 can deadlock if its first EventCounters fall due while it switches its Meters on. */
static struct error *start_sessions(struct counter_watch *watch)
{
    TRY(plan_meters(watch));
    if (watch->client->listener &&
        runtime_has(watch->client->runtime.major, RUNTIME_HAS_OWN_METER) &&
        !plan_is_empty(&watch->plan))
        return start_after_resuming(watch);
    TRY(start_planned(watch, false));
    TRY(plan_event_counters(watch));
    return start_planned(watch, true);
}

struct error *counter_watch_start(struct counter_watch *watch)
{
    watch->silence_due = NO_DEADLINE;
    TRY(start_sessions(watch));
    watch->heard_at = clock_monotonic();
    watch->silence_due =
        deadline_after(SILENT_INTERVALS * watch->settings->interval + SILENCE_GRACE);
    return NULL;
}

struct error *counter_watch_read(struct counter_watch *watch)
{
    uint64_t known = watch->counters.reading_count;

    for (const struct event *event;;) {
        TRY(live_next(watch->live, &event));
        if (!event)
            break;
        if (event_is_loss(event))
            TRY(counters_warn(&watch->counters, "events were lost, and values with them"));
        TRY(dispatch(&watch->dispatcher, event));
    }
    if (watch->counters.reading_count > known)
        watch->heard_at = clock_monotonic();
    if (clock_monotonic() >= watch->silence_due)
        counters_report_silence(&watch->counters);
    return NULL;
}

struct error *counter_watch_drain(struct counter_watch *watch)
{
    live_stop(watch->live);
    while (!live_has_ended(watch->live)) {
        TRY(live_wait(watch->live, NO_DEADLINE));
        TRY(counter_watch_read(watch));
    }
    return NULL;
}

void counter_watch_finish(struct counter_watch *watch)
{
    const struct mixer *mixer = &live_context(watch->live)->mixer;

    if (!mixer->is_stopping)
        notify(watch->client->observer, NOTICE_INFO, "%s has ended.", watch->client->label);
    /* Whoever leaves at once has not waited for any. */
    if (!live_was_interrupted(watch->live) || mixer->latest > 2 * watch->settings->interval)
        counters_report_silence(&watch->counters);
    live_finish(watch->live);
}
