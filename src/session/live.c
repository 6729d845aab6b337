#include "session/live.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "analysis/counters/meters.h"
#include "base/clock.h"
#include "capture/ipc/commands.h"

#define CHECK_INTERVAL (50 * MILLISECOND)
#define LONGEST_WAIT (110 * MILLISECOND) /* of mixer_wait() */
#define SHORT_WAIT (3 * MILLISECOND)
#define SLOW_START (10 * SECOND)
#define TIME_TO_EXIT (10 * SECOND)

/* timeout(1) and the like signal both us and our group. Only a later signal is a second wish. */
#define ECHO_TIME SECOND

#define NEEDS_OF_LAUNCH                                                                            \
    "Launching takes .NET 5 or later, with diagnostics enabled and the environment passed on. "    \
    "Otherwise start the program yourself, and use -p."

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

/* Leaves `client->listener` NULL if no runtime has come by the deadline. */
static struct error *accept_runtime(struct live *live, int64_t deadline, struct ipc_client *client)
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

static struct error *no_runtime(struct live *live, int64_t waited)
{
    const struct launch *launch = &live->launch;
    bool has_ended = launch->is_deserted;

    live->mixer.is_stopping = true;
    live_finish(live);
    if (has_ended)
        return error_hint(error_new("%s ended with code %d, and no .NET runtime in it connected",
                                    launch->name, launch->exit_code),
                          NEEDS_OF_LAUNCH);
    return error_hint(error_new("no .NET runtime in %s connected within %s", launch->name,
                                human_duration(waited).text),
                      NEEDS_OF_LAUNCH);
}

/* A script may do much before it runs a .NET program, so only the user can set a limit. */
static struct error *await_first_runtime(struct live *live)
{
    const struct live_settings *settings = live->settings;
    int64_t limit = settings->duration ? MAX(settings->duration, SLOW_START) : INT64_MAX;
    int64_t started = clock_monotonic();

    limit = settings->target.timeout ?: limit;
    for (bool has_told = false;;) {
        TRY(accept_runtime(live, deadline_after(CHECK_INTERVAL), &live->target.client));
        if (live->target.client.listener)
            return NULL;
        mixer_receive(&live->mixer);
        launch_update(&live->launch);
        int64_t waited = clock_monotonic() - started;
        if (live->launch.is_deserted || waited >= limit)
            return no_runtime(live, limit);
        if (waited >= SLOW_START && !TAKE_AND_RESET(has_told, true))
            notify(live->mixer.observer, NOTICE_INFO, "Still waiting for a .NET runtime in %s. %s",
                   live->launch.name, NEEDS_OF_LAUNCH);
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

static void warn_of_deadlock(const struct plan *plan)
{
    bool has_counters = false;

    vec_for_each (provider, &plan->providers.all)
        has_counters |= strcasestr(provider->arguments ?: "", "EventCounterIntervalSec") != NULL;
    if (has_counters && provider_list_find(&plan->providers, METERS_PROVIDER))
        notify(plan->observer, NOTICE_WARNING,
               ".NET 10 can deadlock at its start if it is asked for both EventCounters and "
               "Meters. Attach once it runs, or use 'clrlens top', which starts them in turn.");
}

struct error *live_connect(struct live *live)
{
    if (live->caller->catch_interrupts)
        live->caller->catch_interrupts();
    if (!live->request.command)
        return find_processes(live);
    warn_of_deadlock(&live->plan);
    TRY(launch_init(&live->launch, &live->request));
    return await_first_runtime(live);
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

/* No runtime but the first is ever left waiting. */
static struct error *greet_newcomers(struct live *live, int64_t deadline, bool traces)
{
    for (struct ipc_client client; listener_of(live); deadline = 0) {
        TRY(accept_runtime(live, deadline, &client));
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

/* Whether the user has asked to stop, and this is no echo of the last time. */
static bool take_interrupt(struct live *live)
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

static struct error *unless_cancelled(struct error *error)
{
    if (error && error->kind == ERROR_CANCELLED)
        error_destroy(TAKE(error));
    return error;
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

    if (take_interrupt(live) && was_interrupted)
        mixer_abandon(mixer);

    int64_t now = clock_monotonic();
    if (mixer->is_other_ready || now >= live->check_at) {
        live->check_at = now + CHECK_INTERVAL;
        launch_update(&live->launch);
        TRY(unless_cancelled(
            greet_newcomers(live, 0, live->settings->follows && !mixer->is_stopping)));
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

/* Returns early at an interrupt. */
static void await_exit(struct live *live, int64_t deadline)
{
    for (;;) {
        launch_update(&live->launch);
        if (live->launch.has_exited || take_interrupt(live) || clock_monotonic() >= deadline)
            return;
        struct error *error =
            unless_cancelled(greet_newcomers(live, deadline_after(CHECK_INTERVAL), false));
        if (error) {
            notify_error(live->mixer.observer, error);
            return;
        }
    }
}

struct error *live_let_run(struct live *live)
{
    struct ipc_client *client = &live->target.client;
    int64_t duration = live->settings->duration;

    live->stop_at = duration ? deadline_after(duration) : NO_DEADLINE;
    TRY(ipc_resume(client));
    for (bool is_due = false; !is_due;) {
        /* One more round after an interrupt takes its echo in. */
        is_due = live->interrupted_at || clock_monotonic() >= live->stop_at;
        TRY(unless_cancelled(greet_newcomers(live, deadline_after(CHECK_INTERVAL), false)));
        take_interrupt(live);
        if (!process_refresh(&client->process)) {
            live->untraced_count = 0;
            live_finish(live);
            return error_hint(error_new("%s ended too early", client->label),
                              "It must still be running after --duration, or at Ctrl-C.");
        }
    }
    live->mixer.is_stopping = true;
    return NULL;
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
    struct launch *launch = &live->launch;

    live->has_finished = true;
    take_interrupt(live);
    if (launch->has_started && !live->mixer.is_stopping && !live->interrupted_at)
        await_exit(live, live->stop_at);
    if (launch->has_started) {
        launch_signal(launch, SIGTERM);
        await_exit(live, deadline_after(TIME_TO_EXIT));
    }
    if (launch->has_started && !launch->has_exited)
        notify(observer, NOTICE_WARNING, "%s was asked to end, and still runs", launch->name);
    else if (launch->exit_code && !launch->was_signalled && !live->interrupted_at)
        live->caller->command_exit_code = launch->exit_code;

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
