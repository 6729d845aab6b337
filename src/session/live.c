#include "session/live.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "capture/ipc/commands.h"
#include "session/live_command.h"

#define LONGEST_WAIT (110 * MILLISECOND) /* of mixer_wait() */
#define SHORT_WAIT (3 * MILLISECOND)

/* timeout(1) and the like signal both us and our group. Only a later signal is a second wish. */
#define ECHO_TIME SECOND

struct error *live_init(struct live *live, const struct live_settings *settings,
                        struct caller *caller)
{
    char **command = caller->command;

    *live = (struct live){
        .plan = {.observer = caller->observer},
        .request = {.command = command, .io = settings->child_io},
        .feed_options = {.plan = &live->plan, .resumes = !settings->leaves_suspended},
        .mixer = {.observer = caller->observer},
        .settings = settings,
        .caller = caller,
    };
    if (command && target_is_given(&settings->target))
        return error_usage("give either a process or a command after '--', not both");
    if (!command && !target_is_given(&settings->target))
        return error_hint(error_usage("no process was given"),
                          "Name one with -p PID or -n NAME, or launch one with -- COMMAND. "
                          "'clrlens ps' lists them.");
    if (!command && settings->child_io == LAUNCH_IO_SHARED)
        return error_usage("--show-child-io needs a command after '--'");
    if (!command && settings->follows && !settings->target.port)
        return error_usage("--follow needs a command after '--', or a port to listen on");
    return live_settings_plan(settings, &live->plan);
}

void live_deinit(struct live *live)
{
    mixer_deinit(&live->mixer);
    target_deinit(&live->target);
    vec_for_each (client, &live->companions)
        ipc_client_deinit(client);
    vec_deinit(&live->companions);
    launch_update(&live->launch);
    if (live->launch.has_started && !live->launch.has_exited && !live->has_finished)
        notify(live->mixer.observer, NOTICE_INFO, "%s is left running.", live->launch.name);
    launch_deinit(&live->launch);
    plan_deinit(&live->plan);
}

static struct ipc_listener *listener_of(const struct live *live)
{
    return live->launch.listener ?: live->target.listener;
}

struct error *live_accept_runtime(struct live *live, int64_t deadline, struct ipc_client *client)
{
    for (;;) {
        *client = (struct ipc_client){
            .observer = live->mixer.observer,
            .timeout = live->settings->target.timeout ?: IPC_DEFAULT_TIMEOUT,
        };
        TRY(ipc_listener_accept(listener_of(live), deadline, client));
        if (!client->listener || !live->launch.listener ||
            launch_owns(&live->launch, &client->process))
            return NULL;
        /* It got the variable in some other way, and is none of our business. */
        client->timeout = SECOND;
        error_destroy(ipc_resume(client));
    }
}

/* All are found before any is traced, so that a wrong pid disturbs none. */
static struct error *find_processes(struct live *live)
{
    struct target_settings first = live->settings->target;
    const struct pid_list *pids = &live->settings->target.pids;
    const struct ipc_client *leader = &live->target.client;

    if (live->takes_several)
        first.pids.count = MIN(pids->count, 1);
    TRY(target_init(&live->target, &first, live->mixer.observer));
    for (size_t i = 1; i < pids->count; i++) {
        TRY(vec_push(&live->companions, (struct ipc_client){.observer = leader->observer,
                                                            .timeout = leader->timeout}));
        TRY(ipc_client_open_pid(vec_last(&live->companions), pids->items[i]));
    }
    snprintf(live->several_label, sizeof(live->several_label), "%zu processes", pids->count);
    return NULL;
}

const char *live_label(const struct live *live)
{
    return live->companions.count > 0 ? live->several_label : live->target.client.label;
}

struct error *live_connect(struct live *live)
{
    if (live->caller->catch_interrupts)
        live->caller->catch_interrupts();
    return live->request.command ? live_launch(live) : find_processes(live);
}

static struct error *trace_runtime(struct live *live, struct ipc_client *client)
{
    struct feed *feed;
    struct error *error = runtime_feed_create(client, &live->feed_options, &feed);

    if (!error)
        return mixer_add(&live->mixer, feed);
    if (client->listener && live->feed_options.resumes) {
        client->observer = NULL;
        error_destroy(ipc_resume(client));
    }
    return error;
}

/* How many of the runtimes before this one have its pid, each in a container of its own. */
static uint32_t count_namesakes(const struct live *live, const struct ipc_client *client)
{
    uint32_t count = live->target.client.process.inner_pid == client->process.inner_pid;

    for (const struct ipc_client *other = live->companions.items; other < client; other++)
        count += other->process.inner_pid == client->process.inner_pid;
    return count;
}

static struct error *trace_companion(struct live *live, struct ipc_client *client)
{
    struct source_options *source = &live->feed_options.source;
    uint32_t inner_pid = (uint32_t)client->process.inner_pid;
    uint32_t process;

    /* Waiting for one process while holding another could lock us with a second recorder. */
    TRY(mixer_settle(&live->mixer));
    source->machine = count_namesakes(live, client);
    if (source->machine > 0) {
        uint32_t pid = inner_pid + source->machine * PID_STEP;
        TRY(catalog_intern_process(source->catalog, 0, pid, &process));
        TRY(catalog_alias_process(source->catalog, source->machine, inner_pid, process));
        notify(live->mixer.observer, NOTICE_WARNING,
               "%s has the pid %" PRIu32
               " in its container, like one before it, and shows as %" PRIu32,
               client->label, inner_pid, pid);
    }
    TRY(trace_runtime(live, client));
    return mixer_settle(&live->mixer);
}

struct error *live_start(struct live *live)
{
    int64_t duration = live->settings->duration;

    live->mixer.any_order = live->feed_options.source.any_order;
    TRY(trace_runtime(live, &live->target.client));
    vec_for_each (client, &live->companions)
        TRY(trace_companion(live, client));
    live->stop_at = duration ? deadline_after(duration) : NO_DEADLINE;
    return NULL;
}

struct error *live_greet_newcomers(struct live *live, int64_t deadline, bool traces)
{
    for (struct ipc_client client; listener_of(live); deadline = 0) {
        TRY(live_accept_runtime(live, deadline, &client));
        if (!client.listener)
            break;
        if (traces) {
            struct error *error = trace_runtime(live, &client);
            live->mixer.info.is_cut |= error != NULL;
            notify_error(live->mixer.observer, error);
        } else {
            live->untraced_count++;
            client.observer = NULL;
            error_destroy(ipc_resume(&client));
        }
    }
    return NULL;
}

bool live_take_interrupt(struct live *live)
{
    if (!observer_cancelled(live->mixer.observer))
        return false;
    observer_resume(live->mixer.observer);
    int64_t now = clock_monotonic();
    if (live->interrupted_at && now - live->interrupted_at < ECHO_TIME)
        return false;
    live->interrupted_at = now;
    return true;
}

struct error *live_wait(struct live *live)
{
    struct ipc_listener *listener = listener_of(live);

    TRY(mixer_wait(&live->mixer, listener ? ipc_listener_fd(listener) : -1));
    return live_attend(live);
}

struct error *live_wait_until(struct live *live, int64_t deadline)
{
    int64_t left = deadline - clock_monotonic();

    if (left > LONGEST_WAIT)
        return live_wait(live);
    if (left > 0)
        sleep_for(MIN(left, SHORT_WAIT));
    mixer_receive(&live->mixer);
    return live_attend(live);
}

struct error *live_attend(struct live *live)
{
    struct mixer *mixer = &live->mixer;
    bool was_interrupted = live->interrupted_at;

    if (live_take_interrupt(live) && was_interrupted)
        mixer_abandon(mixer);

    int64_t now = clock_monotonic();
    if (mixer->is_other_ready || now >= live->check_at) {
        live->check_at = now + CHECK_INTERVAL;
        launch_update(&live->launch);
        TRY(unless_cancelled(
            live_greet_newcomers(live, 0, live->settings->follows && !mixer->is_stopping)));
    }
    /* Servers that a build leaves behind would keep a followed command's trace open for long. */
    if (live->interrupted_at || now >= live->stop_at ||
        (live->settings->follows && live->launch.has_exited))
        mixer_stop(mixer);
    return NULL;
}

bool live_has_ended(const struct live *live)
{
    bool expects_more = live->settings->follows && live->launch.has_started;

    return mixer_has_ended(&live->mixer) && (live->mixer.is_stopping || !expects_more);
}

static void tell_of_untraced(const struct live *live)
{
    notify(live->mixer.observer, NOTICE_INFO, "%s more .NET process%s ran untraced. %s",
           human_count(live->untraced_count).text, live->untraced_count == 1 ? "" : "es",
           live->caller->can_follow ? "--follow traces all."
                                    : "To trace one of those, launch it directly or use -p.");
}

void live_finish(struct live *live)
{
    struct observer *observer = live->mixer.observer;

    live->has_finished = true;
    live_take_interrupt(live);
    if (live->launch.has_started)
        live_end_command(live);
    if (live->untraced_count > 0 && !live->settings->follows)
        tell_of_untraced(live);
    if (live->mixer.late_events > 0)
        notify(observer, NOTICE_WARNING,
               "%s event%s came too late for their place in the order, "
               "and bear a later time",
               human_count(live->mixer.late_events).text, plural(live->mixer.late_events));
}

struct error *live_conclude(struct live *live, struct error *outcome)
{
    if (!outcome || (outcome->kind != ERROR_CANCELLED && outcome->errnum != EPIPE))
        return outcome;
    if (outcome->kind == ERROR_CANCELLED)
        notify(live->mixer.observer, NOTICE_WARNING, "stopped before anything was traced");
    mixer_abandon(&live->mixer);
    live_finish(live);
    return unless_cancelled(outcome);
}
