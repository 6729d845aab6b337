#include "jobs/counter_watch.h"

#include <strings.h>

#include "base/clock.h"
#include "base/match.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "clr/runtimes.h"
#include "session/backends/eventpipe.h"

#define BUFFER_BYTES (16 * MB)

/* A counter's first increase comes with the second interval. */
#define SILENT_INTERVALS 3
#define SILENCE_GRACE (5 * SECOND)

/* A program that was built without Meters never answers. */
#define METERS_TIMEOUT (5 * SECOND)

/* Each takes one of the 64 sessions that a runtime has. */
enum {
    MAX_FURTHER_SESSIONS = 16
};

static struct error *enable_meters(struct counter_watch *watch, const struct meter_client *client,
                                   uint64_t keywords, const struct buffer *names)
{
    const struct watch_settings *settings = watch->settings;

    TRY(buffer_check(names));
    return providers_add_meters(
        &watch->plan.providers,
        &(struct meter_request){watch->meters.session_id, client->id, buffer_string(names),
                                keywords, settings->interval, settings->max_histograms,
                                settings->max_time_series});
}

static struct error *plan_meters(struct counter_watch *watch)
{
    unsigned major = watch->client->runtime.major;
    bool is_shared = runtime_has(major, RUNTIME_SHARES_METERS);
    CLEANUP(buffer_deinit) struct buffer names = {0};

    watch->meter_client = meter_client_create();
    watch->meters =
        (struct meters){&watch->counters, is_shared ? SHARED_METERS : watch->meter_client.id,
                        watch->meter_client.id, watch->settings->interval};
    meter_choice_deinit(&watch->meter_choice);
    watch->meter_choice = (struct meter_choice){&watch->counters, major};
    watch->further_sessions = 0;
    if (watch->settings->only_lists)
        return enable_meters(watch, &watch->meter_client, METER_MESSAGES | METER_INSTRUMENTS,
                             &names);

    bool discovers = meter_choice_needs_discovery(&watch->meter_choice);
    if (discovers && !is_shared) {
        discovers = false;
        TRY(counters_warn(&watch->counters, "a glob finds Meters only from .NET %u on",
                          first_runtime_with(RUNTIME_SHARES_METERS)));
    }
    meter_choice_append_known(&watch->meter_choice, &names);
    if (names.size == 0 && !discovers)
        return NULL;
    return enable_meters(watch, &watch->meter_client,
                         METER_MESSAGES | METER_VALUES | (discovers ? METER_INSTRUMENTS : 0),
                         &names);
}

static struct error *enable_event_counters(struct counter_watch *watch, const char *glob)
{
    struct provider_list *providers = &watch->plan.providers;

    if (!is_glob(glob))
        return providers_add_event_counters(providers, glob, watch->settings->interval);
    for (const char *const *source = known_counter_sources; *source; source++) {
        if (glob_match(glob, *source))
            TRY(providers_add_event_counters(providers, *source, watch->settings->interval));
    }
    return NULL;
}

static struct error *plan_event_counters(struct counter_watch *watch)
{
    /* They are the screen's vitals, and tell a list that an interval has passed. */
    if (!watch->counters.table)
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
    struct error *error = live_start(watch->live);
    watch->plan.providers.all.count = 0;
    return error;
}

/* A brief program may be gone by now, and the earlier sessions are of use without this one. */
static struct error *start_if_possible(struct counter_watch *watch, const char *failure)
{
    struct error *error = start_planned(watch, false);

    if (error && error->kind != ERROR_CANCELLED)
        notify_error(watch->client->observer, error_context(TAKE(error), "%s", failure));
    return error;
}

static struct error *parse_selectors(const struct watch_settings *settings,
                                     struct counter_selectors *selectors)
{
    const struct words *lists = &settings->counters;

    for (size_t i = 0; i < lists->count; i++)
        TRY(error_context(counter_selectors_parse(selectors, lists->items[i]),
                          reword("the list of counters")));
    vec_for_each (selector, &selectors->all) {
        if (strcasecmp(selector->provider, METERS_PROVIDER) == 0)
            return error_usage("%s takes the names of Meters, not " METERS_PROVIDER,
                               reword("the list of counters"));
    }
    if (lists->count > 0)
        return NULL;
    return counter_selectors_parse(selectors, settings->only_lists ? "*" : RUNTIME_COUNTERS);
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
    pin_set(&watch->pin);
    TRY(parse_selectors(settings, &watch->counters.selectors));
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
    pin_check(&watch->pin);
    live_cleanup(&watch->live);
    plan_deinit(&watch->plan);
    dispatcher_deinit(&watch->dispatcher);
    meter_choice_deinit(&watch->meter_choice);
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
    return start_if_possible(watch, "cannot read EventCounters");
}

/* A runtime can deadlock if its first EventCounters fall due while it switches its Meters on. */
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

/* A further session adds to the Meters that are shared, whose values still come in the first. */
static struct error *ask_for_new_meters(struct counter_watch *watch)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    struct meter_client client = meter_client_create();

    if (!watch->meters.has_listed || strcmp(watch->meters.session_id, SHARED_METERS) != 0 ||
        watch->settings->only_lists || clock_monotonic() < watch->further_session_due ||
        live_has_ended(watch->live) || live_context(watch->live)->mixer.is_stopping)
        return NULL;
    TRY(meter_choice_append_new(&watch->meter_choice, &names));
    if (names.size == 0)
        return NULL;
    if (watch->further_sessions == MAX_FURTHER_SESSIONS)
        return counters_warn(&watch->counters, "Meters that the process makes from now on are left "
                                               "out, until it is watched anew");
    watch->further_sessions++;
    watch->further_session_due = deadline_after(watch->settings->interval);
    TRY(enable_meters(watch, &client, METER_MESSAGES, &names));
    return start_if_possible(watch, "cannot read further Meters");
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
    if (clock_monotonic() >= watch->silence_due && !watch->settings->only_lists)
        counters_report_silence(&watch->counters);
    return ask_for_new_meters(watch);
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

struct error *counter_watch_list(struct counter_watch *watch, struct table *table)
{
    const struct live_settings *live = &watch->settings->live;
    bool ends_by_itself = !watch->client->listener && live->duration == 0;

    TRY(counter_watch_start(watch));
    for (int64_t deadline = ends_by_itself ? watch->silence_due : NO_DEADLINE;
         !live_has_ended(watch->live) && clock_monotonic() < deadline;) {
        TRY(live_wait(watch->live, deadline));
        TRY(counter_watch_read(watch));
        if (ends_by_itself && watch->counters.reading_count > 0)
            deadline = MIN(deadline, deadline_after(watch->settings->interval));
    }
    TRY(counter_watch_drain(watch));
    live_finish(watch->live);
    return instruments_write(&watch->counters.instruments, &watch->counters.selectors, table);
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
