#include "session/live.h"

#include <assert.h>
#include <errno.h>

#include "base/clock.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "capture/precautions.h"
#include "session/live_state.h"

/* timeout(1) and the like signal both us and our group, so a repeated signal this soon is ignored.
 */
#define ECHO_TIME SECOND

#define TIME_TO_EXIT (10 * SECOND)

/* From the end of its sessions to its own. */
#define TIME_TO_DIE SECOND
#define DEATH_CHECK_INTERVAL (5 * MILLISECOND)

enum {
    SIGNAL_EXIT_BASE = 128
};

static struct error *check_settings(const struct live_options *options)
{
    const struct live_settings *settings = options->settings;
    bool has_command = options->caller->command;

    if (has_command && target_is_given(&settings->target))
        return error_usage(reword("give either a process or a command to launch, not both"));
    if (!has_command && !target_is_given(&settings->target))
        return error_hint(error_usage("no process was given"),
                          reword("Name one by its pid or its name, or give a command to launch."));
    if (!has_command && settings->child_io == LAUNCH_IO_SHARED)
        return error_usage(reword("showing a child's output needs a command to launch"));
    if (!has_command && settings->follows && !settings->target.port)
        return error_usage(reword("following needs a command to launch, or a port to listen on"));
    if (settings->target.pids.count > 1 && !options->takes_several)
        return error_hint(error_usage("this takes only one process"),
                          "Run it for each. 'clrlens merge' joins the traces.");
    return NULL;
}

struct error *live_create(const struct live_options *options, struct live **created)
{
    struct caller *caller = options->caller;
    struct live *live;

    TRY(check_settings(options));
    TRY_ALLOC(*created = live = malloc(sizeof(*live)));
    *live = (struct live){
        .context = {options->settings,
                    caller->observer,
                    {caller->observer},
                    .mixer = {&live->context.loop, .any_order = options->any_order}},
        .caller = caller,
        .stop_at = NO_DEADLINE,
        .needs_pipe = !options->can_do_without_pipe && options->settings->route != VIA_ETW,
    };
    live->context.launch = (struct launch_request){
        .command = caller->command,
        .io = options->hides_command_io ? LAUNCH_IO_HIDDEN : options->settings->child_io,
        .keeps_off_stdout = options->keeps_off_stdout,
    };
    return NULL;
}

void live_cleanup(struct live **variable)
{
    struct live *live = TAKE(*variable);

    if (!live)
        return;
    struct backend_context *context = &live->context;
    memory_watch_deinit(&live->memory);
    mixer_deinit(&context->mixer);
    if (live->launch.has_started && !live->launch.has_exited && live->state != LIVE_FINISHED)
        notify(context->observer, NOTICE_INFO, "%s is left running.", live->launch.name);
    ipc_listener_cleanup(&live->port);
    launch_deinit(&live->launch);
    vec_for_each (backend, &live->backends)
        (*backend)->operations->destroy(*backend);
    vec_for_each (target, &context->targets) {
        ipc_client_deinit(*target);
        free(*target);
    }
    cleanup_deinit(&context->cleanup);
    loop_deinit(&context->loop);
    vec_deinit(&context->targets);
    vec_deinit(&live->backends);
    vec_deinit(&live->joiners);
    free(live);
}

struct error *live_add(struct live *live, struct backend *backend)
{
    TRY_ALLOC(backend);
    assert(live->state == LIVE_NEW || !backend->operations->prepare);
    backend->context = &live->context;
    struct error *error = vec_push(&live->backends, backend);
    if (error)
        backend->operations->destroy(backend);
    else if (backend->operations->join)
        error = vec_push(&live->joiners, backend);
    return error;
}

static void start_clock(struct live *live)
{
    int64_t duration = live->context.settings->duration;

    assert(live->state == LIVE_CONNECTED || live->state == LIVE_STARTED);
    if (TAKE_AND_RESET(live->state, LIVE_STARTED) == LIVE_CONNECTED && duration)
        live->stop_at = deadline_after(duration);
}

static struct error *attach(struct live *live, struct backend *backend)
{
    struct error *error = backend->operations->attach ? backend->operations->attach(backend) : NULL;

    if (error && backend->is_needed_by_command) {
        live_abandon(live);
        live_finish(live);
    }
    return error;
}

static struct error *attach_backends(struct live *live)
{
    for (size_t i = live->started_count; i < live->backends.count; i++)
        TRY(attach(live, live->backends.items[i]));
    return NULL;
}

static struct error *start_backends(struct live *live)
{
    while (live->started_count < live->backends.count) {
        struct backend *backend = live->backends.items[live->started_count++];
        if (backend->operations->start)
            TRY(ipc_await_death(live_target(live), backend->operations->start(backend)));
    }
    start_clock(live);
    return NULL;
}

struct error *live_start(struct live *live)
{
    if (live->state == LIVE_CONNECTED) {
        vec_for_each (target, &live->context.targets)
            TRY(check_room_to_trace(*target));
        memory_watch_start(&live->memory, &live->context.loop);
    }
    return attach_backends(live) ?: start_backends(live);
}

/* Whether the user has asked to stop, and this is no echo of the last time. */
static bool take_interrupt(struct live *live)
{
    if (!observer_cancelled(live->context.observer))
        return false;
    observer_resume(live->context.observer);
    int64_t now = clock_monotonic();
    if (live->interrupted_at && now - live->interrupted_at < ECHO_TIME)
        return false;
    live->interrupted_at = now;
    return true;
}

static bool is_due_to_stop(const struct live *live)
{
    return live->interrupted_at || live->memory.has_tripped || clock_monotonic() >= live->stop_at;
}

struct error *live_let_run(struct live *live)
{
    struct ipc_client *client = live_target(live);

    TRY(attach_backends(live));
    TRY(ipc_resume(client));
    TRY(start_backends(live));
    for (bool is_due = false; !is_due;) {
        /* One more round after an interrupt takes its echo in. */
        is_due = is_due_to_stop(live) || live->context.is_exit_held;
        TRY(loop_turn(&live->context.loop, live->stop_at));
        take_interrupt(live);
        if (!process_refresh(&client->process)) {
            live->untraced_count = 0;
            live_finish(live);
            return error_hint(
                error_of_kind(ERROR_GONE, "%s ended too early", client->label),
                live->context.settings->duration
                    ? reword("It must still be running after the duration, or at the interrupt.")
                    : "It is examined at its exit only if the agent can be loaded into it, and it "
                      "does not crash.");
        }
    }
    if (TAKE_AND_RESET(live->untraced_count, 0) > 0)
        notify(client->observer, NOTICE_WARNING,
               reword("the command started several .NET processes, and this is the heap of the "
                      "first, %s. For another, start the command yourself and attach to it."),
               client->label);
    if (is_due_to_stop(live))
        live_stop(live);
    return NULL;
}

struct error *live_wait(struct live *live, int64_t deadline)
{
    struct mixer *mixer = &live->context.mixer;
    bool was_interrupted = live->interrupted_at;

    assert(live->state == LIVE_STARTED);
    deadline = mixer->is_stopping ? deadline : MIN(deadline, live->stop_at);
    TRY(loop_turn(&live->context.loop, observer_cancelled(live->context.observer) ? 0 : deadline));
    if (take_interrupt(live) && was_interrupted)
        mixer_abandon(mixer);
    /* Servers that a build leaves behind would keep a followed command's trace open for long. */
    if (mixer->is_stopping || is_due_to_stop(live) ||
        (live->context.settings->follows && live->launch.has_exited))
        mixer_stop(mixer);
    return NULL;
}

struct error *live_next(struct live *live, const struct event **event)
{
    while ((*event = mixer_next(&live->context.mixer))) {
        for (size_t i = 0; i < live->joiners.count && *event; i++)
            TRY(live->joiners.items[i]->operations->join(live->joiners.items[i], event));
        if (*event)
            break;
    }
    return NULL;
}

void live_stop(struct live *live)
{
    mixer_stop(&live->context.mixer);
}

void live_abandon(struct live *live)
{
    mixer_abandon(&live->context.mixer);
}

bool live_reopen(struct live *live)
{
    assert(live_has_ended(live));
    take_interrupt(live);
    live->context.mixer.is_stopping = is_due_to_stop(live);
    return !live->context.mixer.is_stopping;
}

bool live_has_ended(const struct live *live)
{
    const struct mixer *mixer = &live->context.mixer;
    bool expects_more = live->context.settings->follows && live->launch.has_started;

    return mixer_has_ended(mixer) && (mixer->is_stopping || !expects_more);
}

/*
 * A runtime that shuts down ends its events properly. But a feed that failed may have only lost
 * touch, and the cleanup helper cuts the sessions of a clrlens that has stalled.
 */
bool live_has_seen_death(const struct live *live)
{
    const struct backend_context *context = &live->context;
    bool is_sure = !context->mixer.has_failed;

    if (!context->mixer.info.is_cut || context->mixer.was_abandoned)
        return false;
    vec_for_each (target, &context->targets) {
        struct process_end end;
        if (!(*target)->process.pid && is_sure)
            return true;
        if (exit_watch_check(&(*target)->exit, &end) &&
            (end.is_known ? end.is_failure : is_sure || context->targets.count == 1))
            return true;
    }
    return false;
}

bool live_has_left_untraced(const struct live *live)
{
    return live->untraced_count > 0 && !live->context.settings->follows;
}

bool live_has_run_to_exit(const struct live *live)
{
    return live->launch.has_started && !is_due_to_stop(live);
}

bool live_was_interrupted(const struct live *live)
{
    return live->interrupted_at;
}

const struct backend_context *live_context(const struct live *live)
{
    return &live->context;
}

struct loop *live_loop(struct live *live)
{
    return &live->context.loop;
}

struct mixer *live_mixer(struct live *live)
{
    return &live->context.mixer;
}

struct ipc_client *live_target(const struct live *live)
{
    assert(live->context.targets.count > 0);
    return live->context.targets.items[0];
}

const char *live_label(const struct live *live)
{
    return *live->several_label ? live->several_label : live_target(live)->label;
}

bool live_explain_gaps(struct live *live, uint64_t lost_events)
{
    struct gaps gaps = {lost_events};

    for (size_t i = live->backends.count; i-- > 0;) {
        struct backend *backend = live->backends.items[i];
        if (backend->operations->explain)
            backend->operations->explain(backend, &gaps);
    }
    return gaps.lacks_others;
}

/* Returns early at an interrupt. */
static void await_exit(struct live *live, int64_t deadline)
{
    while (!live->launch.has_exited && !take_interrupt(live) && clock_monotonic() < deadline)
        error_destroy(loop_turn(&live->context.loop, deadline));
}

static void end_command(struct live *live)
{
    struct launch *launch = &live->launch;

    if (!live->context.mixer.is_stopping && !live->interrupted_at)
        await_exit(live, live->stop_at);
    launch_stop(launch);
    await_exit(live, deadline_after(TIME_TO_EXIT));
    if (!launch->has_exited)
        notify(live->context.observer, NOTICE_WARNING, "%s was asked to end, and still runs",
               launch->name);
    else if (launch->exit_code && !launch->was_signalled && !live->interrupted_at)
        live->caller->command_exit_code = launch->exit_code;
}

/* Of a command that we have launched, an exit code is no news, nor a signal that we sent. */
static void tell_of_death(struct live *live, struct ipc_client *client, int64_t deadline)
{
    struct process_end end = {0};

    while (client->process.pid && !exit_watch_check(&client->exit, &end) &&
           clock_monotonic() < deadline && !take_interrupt(live))
        error_destroy(loop_turn(&live->context.loop, deadline_after(DEATH_CHECK_INTERVAL)));
    bool is_news = !live->launch.has_started || end.is_oom_kill ||
                   live->caller->command_exit_code > SIGNAL_EXIT_BASE;
    if (!end.is_failure || !is_news)
        return;
    if (!client->has_told_death)
        notify_error(live->context.observer, ipc_check_end(client, "during the capture"));
    live->caller->is_incomplete = true;
}

void live_finish(struct live *live)
{
    const struct backend_context *context = &live->context;
    uint64_t late_events = context->mixer.late_events;

    if (TAKE_AND_RESET(live->state, LIVE_FINISHED) == LIVE_FINISHED)
        return;
    take_interrupt(live);
    vec_for_each (backend, &live->backends) {
        if ((*backend)->operations->release)
            (*backend)->operations->release(*backend);
    }
    if (live->launch.has_started)
        end_command(live);
    bool ended_alone = live->started_count > 0 && !context->mixer.is_stopping;
    int64_t deadline = ended_alone && !live->launch.has_started ? deadline_after(TIME_TO_DIE) : 0;
    for (size_t i = 0; i < context->targets.count; i++)
        tell_of_death(live, context->targets.items[i], deadline);
    live->caller->is_incomplete |= live->memory.has_tripped;
    if (live_has_left_untraced(live))
        notify(context->observer, NOTICE_INFO, "%s more .NET process%s ran untraced. %s",
               human_count(live->untraced_count).text, live->untraced_count == 1 ? "" : "es",
               live->caller->can_follow
                   ? reword("Following child processes traces all.")
                   : reword("To trace one of those, launch it directly or attach to it."));
    if (late_events > 0)
        notify(context->observer, NOTICE_WARNING,
               "%s event%s came too late to be put in time order, so they show a later time",
               human_count(late_events).text, plural(late_events));
}

struct error *live_conclude(struct live *live, struct error *outcome)
{
    if (!live || !outcome || (outcome->kind != ERROR_CANCELLED && outcome->errnum != EPIPE))
        return outcome;
    if (outcome->kind == ERROR_CANCELLED) {
        notify(live->context.observer, NOTICE_WARNING, "stopped before anything was traced");
        error_destroy(TAKE(outcome));
    }
    live_abandon(live);
    live_finish(live);
    return outcome;
}
