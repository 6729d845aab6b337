#include "session/live_command.h"

#include <signal.h>

#include "analysis/counters/meters.h"
#include "base/clock.h"
#include "capture/ipc/commands.h"

#define SLOW_START (10 * SECOND)
#define TIME_TO_EXIT (10 * SECOND)

#define NEEDS_OF_LAUNCH                                                                            \
    "Launching takes .NET 5 or later, with diagnostics enabled and the environment passed on. "    \
    "Otherwise start the program yourself, and use -p."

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
        TRY(live_accept_runtime(live, deadline_after(CHECK_INTERVAL), &live->target.client));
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

struct error *live_launch(struct live *live)
{
    warn_of_deadlock(&live->plan);
    TRY(launch_init(&live->launch, &live->request));
    return await_first_runtime(live);
}

/* Returns early at an interrupt. */
static void await_exit(struct live *live, int64_t deadline)
{
    for (;;) {
        launch_update(&live->launch);
        if (live->launch.has_exited || live_take_interrupt(live) || clock_monotonic() >= deadline)
            return;
        struct error *error =
            unless_cancelled(live_greet_newcomers(live, deadline_after(CHECK_INTERVAL), false));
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
        TRY(unless_cancelled(live_greet_newcomers(live, deadline_after(CHECK_INTERVAL), false)));
        live_take_interrupt(live);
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

void live_end_command(struct live *live)
{
    struct launch *launch = &live->launch;

    if (!live->mixer.is_stopping && !live->interrupted_at)
        await_exit(live, live->stop_at);
    launch_signal(launch, SIGTERM);
    await_exit(live, deadline_after(TIME_TO_EXIT));
    if (!launch->has_exited)
        notify(live->mixer.observer, NOTICE_WARNING, "%s was asked to end, and still runs",
               launch->name);
    else if (launch->exit_code && !launch->was_signalled && !live->interrupted_at)
        live->caller->command_exit_code = launch->exit_code;
}
