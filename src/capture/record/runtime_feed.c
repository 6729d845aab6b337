/*
 * The state machine of one traced runtime.
 *
 * Beside the session that the user asked for, there may be two more, both for the sake of names in
 * case the process dies before its rundown.
 *
 * The opening session is stopped at once. Its rundown tells of the code that is there already.
 *
 * The verbose peer stays, and its events are thrown away. The runtime reports a method's load, to
 * every session, only while some session is verbose; and making the main one so would bring it
 * the verbose events of all its other keywords. It also starts EventCounters that must come after
 * the Meters.
 *
 * A plan that follows requests may have one more, for the events that need no stack: see
 * stackless.h.
 *
 * Before any of them comes the guard, which makes rundowns safe. Where it cannot load, the process
 * is watched for a moment instead, since a rundown that has been asked for cannot be called off.
 */
#include "capture/record/runtime_feed.h"

#include <assert.h>

#include "base/clock.h"
#include "base/wording.h"
#include "capture/agent/guard.h"
#include "capture/agent/image.h"
#include "capture/eventpipe/unloading.h"
#include "capture/ipc/commands.h"
#include "capture/ipc/listener.h"
#include "capture/masking/masker.h"
#include "capture/process/program.h"
#include "capture/record/naming.h"
#include "capture/record/session_pair.h"
#include "capture/record/session_plan.h"
#include "clr/runtimes.h"

/* While it starts, other processes wait for one that has been silent for less than this. */
#define STUCK_TIME (3 * SECOND)

#define OPENING_BUFFER (256 * MB)

/* What it is waiting for. Each step begins when the one before has been answered. */
enum step {
    STEP_NONE,
    STEP_GREETING,
    STEP_GUARD,
    STEP_UNLOADING_WATCH,
    STEP_MAIN_SESSION,
    STEP_STACKLESS_SESSION,
    STEP_VERBOSE_PEER,
    STEP_HEADER,
    STEP_OPENING_SESSION,
    STEP_OPENING_RUNDOWN,
    STEP_RESUME,
    STEP_DONE,
};

struct runtime_feed {
    struct feed feed;
    struct runtime_feed_options options;
    struct ipc_client *client;
    enum step step;
    struct watcher timer; /* for a step that takes long */
    struct ipc_exchange exchange;
    struct guard guard;
    struct unloading_watch unloading;
    struct session_plan plan;
    struct session_reader main;
    struct session_reader stackless;
    struct session_pair pair; /* of those two */
    struct masker masker;
    struct session_reader opening;
    struct eventpipe_session verbose_peer;
    struct eventpipe_provider peer_providers[2];
    struct opening_types opening_types;
    int64_t answered_at; /* when a step last ended */
    int64_t asked_at;    /* for the main session */
    int64_t time_zero;   /* of the main session, on our clock; 0 until its header has come */
    int64_t latest;      /* the time of the last event given */
    bool has_opened;     /* all of the opening rundown has been given */
    bool is_stop_due;
};

static struct runtime_feed *runtime_of(struct feed *feed)
{
    return CONTAINER_OF(feed, struct runtime_feed, feed);
}

static void advance(void *context, struct error *outcome);

static struct continuation then_advance(struct runtime_feed *runtime)
{
    return (struct continuation){advance, runtime};
}

static struct error *begin_guard(struct runtime_feed *runtime)
{
    const struct runtime_feed_options *options = &runtime->options;

    if (!plan_needs_names(options->plan) || options->plan->without_guard || !system_has_agent ||
        runtime->client->is_native_aot)
        return NULL;
    guard_begin(&runtime->guard, runtime->client, options->is_launched && options->resumes,
                then_advance(runtime));
    return AGAIN;
}

/* Whatever keeps it from watching, the main session meets too, and tells. */
static void after_watch(void *context, struct error *outcome)
{
    if (!error_is(outcome, ERROR_TIMEOUT))
        error_destroy(TAKE(outcome));
    advance(context, outcome);
}

static struct error *begin_unloading_watch(struct runtime_feed *runtime)
{
    if (!plan_needs_names(runtime->options.plan) || runtime->guard.state != GUARD_ABSENT ||
        runtime->options.is_launched)
        return NULL;
    return unloading_watch_begin(&runtime->unloading, runtime->client,
                                 (struct continuation){after_watch, runtime});
}

static enum rundown_risk assess_risk(const struct runtime_feed *runtime)
{
    if (!runtime->unloading.has_seen)
        return runtime->guard.state == GUARD_ABSENT ? RISK_UNSEEN : RISK_GUARDED;
    warn_of_unnamed_code(runtime->client);
    return RISK_UNLOADING;
}

static struct error *begin_main(struct runtime_feed *runtime)
{
    const struct runtime_feed_options *options = &runtime->options;
    struct ipc_client *client = runtime->client;

    if (options->plan->blocking &&
        (!runtime_has(client->runtime.major, RUNTIME_CAN_BLOCK) || !client->has_socket))
        return error_hint(error_refused("%s cannot block instead of dropping", client->label),
                          reword("That needs .NET 11 and a process that is already running. A "
                                 "larger buffer makes loss less likely."));
    TRY(program_name_in_catalog(&client->process, options->source.catalog,
                                options->source.machine));
    TRY(session_plan_init(&runtime->plan, options->plan, client->runtime.major,
                          assess_risk(runtime)));
    TRY(session_plan_check(&runtime->plan, client));
    runtime->asked_at = runtime->latest = clock_monotonic();
    session_reader_begin(&runtime->main, client, &runtime->plan.request, &options->source,
                         then_advance(runtime));
    runtime->main.tap = options->copier ? &options->copier->tap : NULL;
    /* The helper would cut a session that stays unread during a long opening rundown. */
    runtime->main.session.backlog_limit = runtime->plan.request.buffer_bytes;
    return AGAIN;
}

static struct error *begin_stackless(struct runtime_feed *runtime)
{
    const struct eventpipe_request *request = &runtime->plan.stackless_request;

    if (request->provider_count == 0 || runtime->client->newest_collect < COLLECT_EVENT_FILTER)
        return NULL;
    session_reader_begin(&runtime->stackless, runtime->client, request, &runtime->options.source,
                         then_advance(runtime));
    runtime->stackless.session.backlog_limit = request->buffer_bytes;
    runtime->pair = (struct session_pair){{{&runtime->main}, {&runtime->stackless}}};
    return AGAIN;
}

/* Any keyword would do. */
static struct error *begin_verbose_peer(struct runtime_feed *runtime)
{
    struct eventpipe_request request = {runtime->peer_providers, .buffer_bytes = MB};

    runtime->feed.state = FEED_STARTING;
    if (runtime->plan.needs_verbose_peer)
        runtime->peer_providers[request.provider_count++] =
            (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_JIT, LEVEL_VERBOSE};
    if (runtime->plan.late_counters.name)
        runtime->peer_providers[request.provider_count++] = runtime->plan.late_counters;
    if (request.provider_count == 0)
        return NULL;
    eventpipe_begin(&runtime->verbose_peer, runtime->client, &request, then_advance(runtime));
    runtime->verbose_peer.discards = true;
    return AGAIN;
}

/*
 * A runtime sends the trace's header before it heeds the next command, whichever that is. Before
 * .NET 11, one that is suspended does not, and would not give a rundown either.
 */
static struct error *await_header(struct runtime_feed *runtime)
{
    if (!runtime->plan.opening_rundown)
        return NULL;
    ipc_begin(&runtime->exchange, runtime->client, (struct ipc_request){IPC_PROCESS_INFO},
              then_advance(runtime));
    return AGAIN;
}

static bool has_sent_header(const struct eventpipe_session *session)
{
    return session->bytes_read > 0 ||
           poll(&(struct pollfd){session->start.connection, POLLIN}, 1, 0) > 0;
}

static struct error *begin_opening(struct runtime_feed *runtime)
{
    static const struct eventpipe_provider provider = {CLR_EVENTPIPE, 0, LEVEL_CRITICAL};
    const struct eventpipe_request request = {&provider, 1, OPENING_BUFFER,
                                              runtime->plan.opening_rundown};
    struct source_options options = runtime->options.source;

    if (!request.rundown_keywords || !has_sent_header(&runtime->main.session))
        return NULL;
    options.any_order = options.without_stacks = true;
    options.ignored = NULL;
    session_reader_begin(&runtime->opening, runtime->client, &request, &options,
                         then_advance(runtime));
    return AGAIN;
}

/* The runtime heeds no other command until this has been received to its end. */
static struct error *begin_opening_rundown(struct runtime_feed *runtime)
{
    struct eventpipe_session *session = &runtime->opening.session;

    if (!session->id)
        return NULL;
    session->ended = then_advance(runtime);
    session->is_read_late = true;
    eventpipe_stop(session);
    return AGAIN;
}

static struct error *begin_resume(struct runtime_feed *runtime)
{
    if (!runtime->options.resumes)
        return NULL;
    ipc_begin_resume(&runtime->exchange, runtime->client, then_advance(runtime));
    return AGAIN;
}

static void after_closing_rundown(void *context, struct error *outcome)
{
    struct runtime_feed *runtime = context;

    (void)outcome;
    if (!runtime->main.session.failure)
        guard_dismiss(&runtime->guard);
}

/* A runtime heeds no command during a rundown, so the main session ends last. */
static void stop_main(void *context, struct error *outcome)
{
    struct runtime_feed *runtime = context;

    (void)outcome;
    runtime->main.session.ended = (struct continuation){after_closing_rundown, runtime};
    eventpipe_stop(&runtime->main.session);
}

static void stop(struct feed *feed)
{
    struct runtime_feed *runtime = runtime_of(feed);

    runtime->is_stop_due = true;
    if (feed->state != FEED_RUNNING)
        return;
    /* A runtime that still waits at its start would not end the session before it is resumed. */
    if (!runtime->options.resumes && !has_sent_header(&runtime->main.session)) {
        feed->state = FEED_ENDED;
        return;
    }
    feed->state = FEED_STOPPING;
    if (!runtime->stackless.session.id || runtime->stackless.session.has_ended) {
        stop_main(runtime, NULL);
        return;
    }
    runtime->stackless.session.ended = (struct continuation){stop_main, runtime};
    eventpipe_stop(&runtime->stackless.session);
}

static void on_dying(void *context, struct error *outcome)
{
    struct runtime_feed *runtime = context;

    (void)outcome;
    notify(runtime->client->observer, NOTICE_WARNING, "an unhandled exception is ending %s",
           runtime->client->label);
    stop(&runtime->feed);
}

/* Gives AGAIN if the step has something to wait for. */
static struct error *begin_step(struct runtime_feed *runtime)
{
    switch (runtime->step) {
    case STEP_GREETING:
        if (runtime->client->runtime.major)
            return NULL;
        ipc_begin_greeting(&runtime->exchange, runtime->client, then_advance(runtime));
        return AGAIN;
    case STEP_GUARD:
        return begin_guard(runtime);
    case STEP_UNLOADING_WATCH:
        return begin_unloading_watch(runtime);
    case STEP_MAIN_SESSION:
        return begin_main(runtime);
    case STEP_STACKLESS_SESSION:
        return begin_stackless(runtime);
    case STEP_VERBOSE_PEER:
        return begin_verbose_peer(runtime);
    case STEP_HEADER:
        return await_header(runtime);
    case STEP_OPENING_SESSION:
        return begin_opening(runtime);
    case STEP_OPENING_RUNDOWN:
        return begin_opening_rundown(runtime);
    case STEP_RESUME:
        return begin_resume(runtime);
    default:
        runtime->feed.state = FEED_RUNNING;
        runtime->main.session.backlog_limit = runtime->stackless.session.backlog_limit = 0;
        guard_note_resumed(&runtime->guard);
        if (runtime->is_stop_due)
            stop(&runtime->feed);
        return AGAIN;
    }
}

/* That a process has gone, its main session will show. */
static void warn_of_names(const struct runtime_feed *runtime, struct error *error)
{
    if (error_is(error, ERROR_GONE))
        error_destroy(error);
    else
        notify_error(runtime->client->observer,
                     error_context(error, "frames will lack names if the process dies"));
}

/* Once the main session runs, the recording goes on whatever else fails. */
static void advance(void *context, struct error *outcome)
{
    struct runtime_feed *runtime = context;

    runtime->answered_at = clock_monotonic();
    runtime->feed.is_stuck = false;
    for (; outcome != AGAIN; runtime->step++, outcome = begin_step(runtime)) {
        if (outcome && runtime->feed.state == FEED_CONNECTING) {
            runtime->feed.failure_to_start = outcome;
            runtime->feed.state = FEED_STOPPED;
            return;
        }
        if (outcome && runtime->step == STEP_OPENING_SESSION)
            session_reader_deinit(&runtime->opening);
        if (runtime->step == STEP_RESUME && !error_is(outcome, ERROR_GONE))
            notify_error(runtime->client->observer, outcome);
        else if (runtime->step == STEP_STACKLESS_SESSION && !error_is(outcome, ERROR_GONE))
            notify_error(runtime->client->observer,
                         error_context(outcome, "the trace will have no requests"));
        else
            warn_of_names(runtime, outcome);
    }
}

static int64_t heard_at(const struct runtime_feed *runtime)
{
    int64_t latest = MAX(runtime->main.session.heard_at, runtime->stackless.session.heard_at);

    return MAX(runtime->answered_at, runtime->opening.session.bytes_read > 0
                                         ? runtime->opening.session.heard_at
                                         : latest);
}

static void check_start(struct watcher *timer)
{
    struct runtime_feed *runtime = CONTAINER_OF(timer, struct runtime_feed, timer);

    if (runtime->step == STEP_NONE)
        advance(runtime, NULL);
    if (runtime->feed.state >= FEED_RUNNING)
        return;
    runtime->feed.is_stuck = clock_monotonic() - heard_at(runtime) >= STUCK_TIME;
    timer_start(timer, runtime->client->loop, deadline_after(IPC_CHECK_INTERVAL));
}

/* A process in a time namespace has a clock of its own. Behind a router, we cannot know it. */
static void align_clock(struct runtime_feed *runtime)
{
    int64_t ahead =
        process_clock_offset(runtime->client->process.pid) - process_clock_offset(getpid());
    int64_t theirs = (int64_t)((uint64_t)runtime->main.source->info.start_clock - (uint64_t)ahead);
    bool is_ours = theirs >= runtime->asked_at && theirs <= clock_monotonic();

    runtime->latest = runtime->time_zero = is_ours ? theirs : runtime->asked_at;
}

/* Gives what names code, as of the main session's start. The type is NULL after the last. */
static struct error *next_opening(struct runtime_feed *runtime, struct event *event)
{
    const struct event *found;

    event->type = NULL;
    do {
        TRY(session_reader_next(&runtime->opening, &found));
        if (found && event_is_loss(found))
            return error_new("its first rundown lost events");
    } while (found && !naming_event_of(found->type) && !naming_is_offset_map(found->type));
    if (!found)
        return NULL;

    const struct event_type *type = found->type;
    TRY(opening_types_convert(&runtime->opening_types, &type));
    *event = *found;
    event->type = type;
    event->time = runtime->time_zero;
    return runtime->options.copier ? nettrace_copier_insert(runtime->options.copier, NULL, event)
                                   : NULL;
}

static struct error *nothing_yet(struct runtime_feed *runtime)
{
    struct feed *feed = &runtime->feed;
    int64_t now = clock_monotonic();
    bool is_starting = feed->state < FEED_RUNNING;
    bool is_quiet = is_starting ? feed->is_stuck : now - heard_at(runtime) > QUIET_TIME;

    /* Nobody is to wait for the end of what has not begun. */
    if (feed->state == FEED_CONNECTING && feed->is_stuck && runtime->is_stop_due)
        return error_of_kind(ERROR_TIMEOUT, "it never answered");
    feed->complete_until = is_quiet ? MAX(runtime->latest, now - GREATEST_DELAY) : runtime->latest;
    return AGAIN;
}

/* All that comes before the main session's own events. The type is NULL once that is over. */
static struct error *next_early(struct runtime_feed *runtime, struct event *event)
{
    event->type = NULL;
    if (runtime->feed.state < FEED_RUNNING)
        return AGAIN;
    if (!runtime->time_zero) {
        TRY(session_reader_open(&runtime->main));
        if (!runtime->main.source)
            return NULL;
        align_clock(runtime);
    }
    struct error *error = runtime->opening.session.id ? next_opening(runtime, event) : NULL;
    if (!error && event->type)
        return NULL;
    warn_of_names(runtime, error);
    session_reader_deinit(&runtime->opening);
    event->type = NULL;
    runtime->has_opened = true;
    return NULL;
}

static struct error *next_recorded(struct runtime_feed *runtime, const struct event **found)
{
    if (runtime->stackless.session.id && runtime->main.source)
        return session_pair_next(&runtime->pair, runtime->time_zero, found);
    return session_reader_next(&runtime->main, found);
}

static struct error *mask(struct runtime_feed *runtime, struct event *event)
{
    const uint8_t *original = event->payload;

    TRY(masker_apply(&runtime->masker, event));
    if (UNLIKELY(event->payload != original) && runtime->options.copier)
        nettrace_copier_amend(runtime->options.copier, original, event->payload, event->size);
    return NULL;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct runtime_feed *runtime = runtime_of(feed);
    const struct event *found = NULL;
    struct error *error = NULL;

    if (UNLIKELY(!runtime->has_opened)) {
        if (feed->state == FEED_ENDED || (!(error = next_early(runtime, event)) && event->type))
            return NULL;
    }
    error = error ?: next_recorded(runtime, &found);
    if (UNLIKELY(error))
        return error == AGAIN ? nothing_yet(runtime) : error;
    if (LIKELY(found)) {
        *event = *found;
        runtime->latest = event->time += runtime->time_zero;
        return mask(runtime, event);
    }
    const struct source *source = runtime->main.source;
    feed->state = FEED_ENDED;
    feed->is_cut = !source || source->info.is_cut;
    feed->damaged_parts = source ? source->info.damaged_parts : 0;
    if (runtime->stackless.source) {
        feed->is_cut |= runtime->stackless.source->info.is_cut;
        feed->damaged_parts += runtime->stackless.source->info.damaged_parts;
    }
    return NULL;
}

static void destroy(struct feed *feed)
{
    struct runtime_feed *runtime = runtime_of(feed);
    const struct eventpipe_session *main = &runtime->main.session;

    if (runtime->step <= STEP_RESUME && runtime->options.resumes && runtime->client->listener)
        ipc_listener_resume(runtime->client);
    if (main->has_ended && !main->is_stopping)
        eventpipe_hand_over(&runtime->verbose_peer);
    watcher_stop(&runtime->timer);
    ipc_exchange_deinit(&runtime->exchange);
    session_reader_deinit(&runtime->opening);
    session_reader_deinit(&runtime->stackless);
    session_reader_deinit(&runtime->main);
    masker_deinit(&runtime->masker);
    eventpipe_session_deinit(&runtime->verbose_peer);
    unloading_watch_deinit(&runtime->unloading);
    guard_deinit(&runtime->guard);
    session_plan_deinit(&runtime->plan);
    opening_types_deinit(&runtime->opening_types);
    error_destroy(feed->failure_to_start);
    free(runtime);
}

struct error *runtime_feed_create(struct ipc_client *client,
                                  const struct runtime_feed_options *options, struct feed **feed)
{
    struct runtime_feed *runtime;
    int64_t now = clock_monotonic();

    assert(!options->copier || !options->plan->follows_calls);
    TRY_ALLOC(runtime = malloc(sizeof(*runtime)));
    *runtime = (struct runtime_feed){
        .feed = {next, stop, destroy, client->label, FEED_CONNECTING, .start = now},
        .options = *options,
        .client = client,
        .masker = {options->plan->follows_calls, plan_was_given(options->plan, DIAGNOSTIC_SOURCE),
                   options->plan->is_unmasked},
        .timer = {check_start},
        .guard.dying = {on_dying, runtime},
        .opening_types = {.catalog = options->source.catalog},
        .latest = now,
    };
    timer_start(&runtime->timer, client->loop, 0);
    *feed = &runtime->feed;
    return NULL;
}
