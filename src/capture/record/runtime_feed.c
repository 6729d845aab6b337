/*
 * Beside the session that the user asked for, there may be two more, both for the sake of names in
 * case the process dies before its rundown.
 *
 * The opening session is stopped at once. Its rundown tells of the code that is there already.
 *
 * The verbose peer stays, and its events are thrown away. The runtime reports a method's load, to
 * every session, only while some session is verbose; and making the main one so would bring it
 * the verbose events of all its other keywords.
 */
#include "capture/record/runtime_feed.h"

#include "base/clock.h"
#include "capture/ipc/commands.h"
#include "capture/process/program.h"
#include "capture/record/naming.h"
#include "capture/record/session_plan.h"
#include "capture/record/session_reader.h"

/* The runtime sends every 100 ms. After a longer silence it is taken to be at most this late. */
#define QUIET_TIME (300 * MILLISECOND)
#define GREATEST_DELAY SECOND

#define PRESSED_TIME MILLISECOND
#define PEER_INTERVAL (50 * MILLISECOND)
#define OPENING_BUFFER (256 * MB)

enum {
    FIRST_WITH_BLOCKING = 11 /* version of .NET */
};

struct runtime_feed {
    struct feed feed;
    struct runtime_feed_options options;
    struct ipc_client client;
    struct session_reader main;
    struct session_reader opening;
    struct session_reader verbose_peer;
    struct opening_types opening_types;
    int64_t time_zero;  /* of the main session, on our clock; 0 until its header has come */
    int64_t latest;     /* the time of the last event given */
    int64_t peer_due;   /* when the peer's events are next thrown away */
    bool is_resume_due; /* these two wait for the opening to end */
    bool is_stopping;
};

static struct runtime_feed *runtime_of(struct feed *feed)
{
    return CONTAINER_OF(feed, struct runtime_feed, feed);
}

/* Only names are at stake, so the recording goes on. */
static void give_up_helper(struct runtime_feed *runtime, struct session_reader *helper,
                           struct error *error)
{
    if (!error)
        return;
    notify_error(runtime->client.observer,
                 error_context(error, "frames will lack names if the process dies"));
    session_reader_deinit(helper);
}

static void choose_fd(struct runtime_feed *runtime)
{
    bool is_opening = session_reader_is_open(&runtime->opening);

    runtime->feed.fd = session_reader_fd(is_opening ? &runtime->opening : &runtime->main);
    runtime->feed.holds_target = is_opening && runtime->feed.fd >= 0;
}

static void send_deferred_commands(struct runtime_feed *runtime)
{
    /* If that fails the process is gone, which its session will show. */
    if (TAKE_AND_RESET(runtime->is_resume_due, false))
        error_destroy(ipc_resume(&runtime->client));
    if (runtime->is_stopping)
        session_reader_stop(&runtime->main);
}

static struct error *receive(struct feed *feed)
{
    struct runtime_feed *runtime = runtime_of(feed);
    int64_t now = clock_monotonic();

    give_up_helper(runtime, &runtime->opening, session_reader_receive(&runtime->opening));
    if (now >= runtime->peer_due) {
        runtime->peer_due = now + PEER_INTERVAL;
        give_up_helper(runtime, &runtime->verbose_peer,
                       session_reader_receive(&runtime->verbose_peer));
        session_reader_discard(&runtime->verbose_peer);
    }
    if (!session_reader_is_open(&runtime->opening))
        send_deferred_commands(runtime);
    TRY(session_reader_receive(&runtime->main));
    if (runtime->main.was_full || runtime->opening.was_full)
        feed->pressed_until = now + PRESSED_TIME;
    feed->complete_until = runtime->latest;
    if (now - runtime->main.heard_at > QUIET_TIME && !session_reader_is_open(&runtime->opening))
        feed->complete_until = MAX(runtime->latest, now - GREATEST_DELAY);
    choose_fd(runtime);
    return NULL;
}

/* A process in a time namespace has a clock of its own. Behind a router, we cannot know it. */
static void align_clock(struct runtime_feed *runtime)
{
    int64_t ahead =
        process_clock_offset(runtime->client.process.pid) - process_clock_offset(getpid());
    int64_t theirs = (int64_t)((uint64_t)runtime->main.source->info.start_clock - (uint64_t)ahead);
    bool is_ours = theirs >= runtime->feed.start && theirs <= clock_monotonic();

    runtime->latest = runtime->time_zero = is_ours ? theirs : runtime->feed.start;
}

/* Gives what names code, as of the main session's start. */
static struct error *next_opening(struct runtime_feed *runtime, struct event *event)
{
    const struct event *found;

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
    if (runtime->options.copier)
        TRY(nettrace_copier_insert(runtime->options.copier, event));
    return NULL;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct runtime_feed *runtime = runtime_of(feed);
    const struct event *found = NULL;

    event->type = NULL;
    if (UNLIKELY(!runtime->time_zero)) {
        TRY(session_reader_open(&runtime->main));
        feed->has_ended = feed->is_cut = runtime->main.has_ended;
        if (!runtime->main.source)
            return NULL;
        align_clock(runtime);
    }
    if (UNLIKELY(session_reader_is_open(&runtime->opening))) {
        give_up_helper(runtime, &runtime->opening, next_opening(runtime, event));
        if (session_reader_is_open(&runtime->opening) && !runtime->opening.has_ended)
            return NULL;
        session_reader_deinit(&runtime->opening);
    }

    TRY(session_reader_next(&runtime->main, &found));
    if (LIKELY(found)) {
        *event = *found;
        runtime->latest = event->time += runtime->time_zero;
        return NULL;
    }
    feed->complete_until = MAX(feed->complete_until, runtime->latest);
    feed->has_ended = runtime->main.has_ended;
    feed->is_cut = runtime->main.source->info.is_cut;
    feed->damaged_parts = runtime->main.source->info.damaged_parts;
    choose_fd(runtime);
    return NULL;
}

static struct error *stop(struct feed *feed)
{
    struct runtime_feed *runtime = runtime_of(feed);

    runtime->is_stopping = true;
    /* A runtime that still waits at its start would not end the session before it is resumed. */
    if (!runtime->options.resumes && !runtime->main.source)
        feed->has_ended = true;
    else if (!session_reader_is_open(&runtime->opening))
        send_deferred_commands(runtime);
    return NULL;
}

static void destroy(struct feed *feed)
{
    struct runtime_feed *runtime = runtime_of(feed);

    /* The sessions of a process that is going are not worth waiting for. */
    if (runtime->main.has_ended && !runtime->main.session.is_stopping)
        runtime->verbose_peer.session.has_ended = true;
    session_reader_deinit(&runtime->opening);
    session_reader_deinit(&runtime->main);
    session_reader_deinit(&runtime->verbose_peer);
    opening_types_deinit(&runtime->opening_types);
    ipc_client_deinit(&runtime->client);
    free(runtime);
}

/*
 * It asks for the JIT's events, though any keyword would do: a runtime ends the session of a client
 * that has died only when it next has something to send.
 */
static struct error *start_verbose_peer(struct runtime_feed *runtime)
{
    static const struct eventpipe_provider provider = {CLR_RUNTIME, KEYWORD_JIT, LEVEL_VERBOSE};
    static const struct eventpipe_request request = {&provider, 1, .buffer_bytes = MB};

    return session_reader_start(&runtime->verbose_peer, &runtime->client, &request,
                                &runtime->options.source);
}

/*
 * A runtime sends the trace's header before it heeds the next command. Before .NET 11, one that is
 * suspended does not, and would not give a rundown either.
 */
static struct error *can_run_down(struct runtime_feed *runtime, bool *gives_rundown)
{
    struct runtime_info info;

    TRY(ipc_runtime_info(&runtime->client, &info));
    *gives_rundown = poll(&(struct pollfd){session_reader_fd(&runtime->main), POLLIN}, 1, 0) > 0;
    return NULL;
}

/* The runtime heeds no other command until this session has been read to its end. */
static struct error *start_opening(struct runtime_feed *runtime)
{
    static const struct eventpipe_provider provider = {CLR_EVENTPIPE, 0, LEVEL_CRITICAL};
    const struct eventpipe_request request = {
        &provider, 1, OPENING_BUFFER,
        NAMING_RUNDOWN | (runtime->options.plan->has_agent ? KEYWORD_IL_TO_NATIVE_MAP : 0)};
    struct source_options options = runtime->options.source;

    options.any_order = options.without_stacks = true;
    options.ignored = NULL;
    TRY(session_reader_start(&runtime->opening, &runtime->client, &request, &options));
    session_reader_stop(&runtime->opening);
    return NULL;
}

/* A file that we write has no other way to name its processes before their end. */
static struct error *name_process(struct runtime_feed *runtime, uint32_t pid)
{
    struct catalog *catalog = runtime->options.source.catalog;
    struct program program;
    uint32_t process;

    CLEANUP(error_cleanup)
    struct error *unseen = program_describe(&runtime->client.process, &catalog->arena, &program);
    if (unseen || pid == 0)
        return NULL;
    TRY(catalog_intern_process(catalog, runtime->options.source.machine, pid, &process));
    catalog->processes.items[process].name = program.name;
    return NULL;
}

static struct error *start(struct runtime_feed *runtime)
{
    const struct runtime_feed_options *options = &runtime->options;
    CLEANUP(session_plan_deinit) struct session_plan session = {0};
    struct runtime_info info;
    bool gives_rundown;

    TRY(ipc_runtime_info(&runtime->client, &info));
    if (options->plan->blocking && (info.major < FIRST_WITH_BLOCKING || runtime->client.listener))
        return error_hint(
            error_new("%s cannot block instead of dropping", runtime->feed.label),
            "That takes .NET 11, and -p or -n. A larger --buffersize makes loss less likely.");
    TRY(name_process(runtime, (uint32_t)runtime->client.process.inner_pid));
    TRY(session_plan_init(&session, options->plan, info.major));

    runtime->feed.start = runtime->latest = clock_monotonic();
    TRY(session_reader_start(&runtime->main, &runtime->client, &session.request, &options->source));
    runtime->main.tap = options->copier ? &options->copier->tap : NULL;
    if (session.needs_verbose_peer)
        give_up_helper(runtime, &runtime->verbose_peer, start_verbose_peer(runtime));
    TRY(can_run_down(runtime, &gives_rundown));
    if (gives_rundown && plan_names_early(options->plan))
        give_up_helper(runtime, &runtime->opening, start_opening(runtime));
    choose_fd(runtime);
    runtime->is_resume_due = options->resumes && session_reader_is_open(&runtime->opening);
    return options->resumes && !runtime->is_resume_due ? ipc_resume(&runtime->client) : NULL;
}

struct error *runtime_feed_create(struct ipc_client *client,
                                  const struct runtime_feed_options *options, struct feed **feed)
{
    struct runtime_feed *runtime;

    TRY_ALLOC(runtime = malloc(sizeof(*runtime)));
    *runtime = (struct runtime_feed){
        .feed = {receive, next, stop, destroy, .label = runtime->client.label},
        .options = *options,
        .client = *client,
        .opening_types = {.catalog = options->source.catalog},
    };
    client->has_socket = false;
    struct error *error = start(runtime);
    if (error)
        destroy(&runtime->feed);
    else
        *feed = &runtime->feed;
    return error;
}
