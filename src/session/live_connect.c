/* How a session comes by its targets: it finds them, listens for them, or launches a command. */
#include <assert.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/wording.h"
#include "session/live_state.h"

#define SLOW_START (10 * SECOND)

#define NEEDS_OF_LAUNCH                                                                            \
    reword("Launching needs .NET 5 or later, with diagnostics enabled and the environment passed " \
           "on. Otherwise start the program yourself, and attach to it.")

static struct ipc_client new_client(struct live *live)
{
    struct backend_context *context = &live->context;

    return (struct ipc_client){&context->loop, &context->cleanup, context->observer,
                               context->settings->target.timeout ?: IPC_DEFAULT_TIMEOUT};
}

static struct error *add_target(struct live *live, struct ipc_client client)
{
    CLEANUP(free_pointer) struct ipc_client *added = malloc(sizeof(*added));

    TRY_ALLOC(added);
    *added = client;
    TRY(vec_push(&live->context.targets, added));
    ipc_client_examine(TAKE(added));
    return NULL;
}

static struct error *admit(struct live *live, const struct ipc_client *client)
{
    TRY(add_target(live, *client));
    for (size_t i = 0; i < live->started_count; i++) {
        struct backend *backend = live->backends.items[i];
        if (backend->operations->admit)
            TRY(backend->operations->admit(backend, *vec_last(&live->context.targets)));
    }
    return NULL;
}

static bool on_runtime(void *context, const struct ipc_client *client)
{
    struct live *live = context;
    bool is_followed = live->context.settings->follows && live->state != LIVE_FINISHED;

    if (live->context.mixer.is_stopping || (live->context.targets.count > 0 && !is_followed)) {
        live->untraced_count++;
        return false;
    }
    struct error *error = admit(live, client);
    bool is_taken = !error;
    notify_error(live->context.observer, error);
    return is_taken;
}

static struct ipc_listener_options listening(struct live *live)
{
    return (struct ipc_listener_options){new_client(live), on_runtime, live};
}

static struct error *take_turn(struct live *live, int64_t deadline)
{
    return observer_check(live->context.observer) ?: loop_turn(&live->context.loop, deadline);
}

static struct error *listen_on(struct live *live, const char *path)
{
    const struct ipc_listener_options options = listening(live);
    int64_t timeout = live->context.settings->target.timeout;
    int64_t deadline = timeout ? deadline_after(timeout) : NO_DEADLINE;

    TRY(ipc_listener_create(path, &options, &live->port));
    CLEANUP(free_pointer) char *absolute = realpath(path, NULL);
    notify(live->context.observer, NOTICE_INFO,
           "Waiting for a process started with DOTNET_DiagnosticPorts=%s", absolute ?: path);
    while (live->context.targets.count == 0) {
        if (clock_monotonic() >= deadline)
            return error_hint(error_of_kind(ERROR_TIMEOUT, "no runtime connected to %s within %s",
                                            path, human_duration(timeout).text),
                              "It must be .NET 5 or later, and run as the same user as clrlens.");
        TRY(take_turn(live, deadline));
    }
    return NULL;
}

/* All are found before any is traced, so that a wrong pid disturbs none. */
static struct error *find_processes(struct live *live)
{
    const struct target_settings *settings = &live->context.settings->target;

    for (size_t i = 0; i < MAX(settings->pids.count, 1); i++) {
        CLEANUP(ipc_client_deinit) struct ipc_client client = new_client(live);
        CLEANUP(free_pointer) char *port = NULL;
        struct error *error = target_find(settings, i, &client, &port);
        if (client.lacks_pipe && !live->needs_pipe)
            error_destroy(TAKE(error));
        TRY(error);
        TRY(port ? listen_on(live, port) : add_target(live, client));
        client.has_socket = false;
    }
    if (settings->pids.count > 1)
        snprintf(live->several_label, sizeof(live->several_label), "%zu processes",
                 settings->pids.count);
    return NULL;
}

static struct error *no_runtime(struct live *live, int64_t waited)
{
    const struct launch *launch = &live->launch;
    bool has_ended = launch->is_deserted;

    live_stop(live);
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
static struct error *launch(struct live *live)
{
    const struct ipc_listener_options options = listening(live);
    const struct live_settings *settings = live->context.settings;
    int64_t limit = settings->duration ? MAX(settings->duration, SLOW_START) : INT64_MAX;
    int64_t started = clock_monotonic();

    limit = settings->target.timeout ?: limit;
    TRY(launch_init(&live->launch, &live->context.launch, &options));
    for (bool has_told = false; live->context.targets.count == 0;) {
        int64_t waited = clock_monotonic() - started;
        if (live->launch.is_deserted || waited >= limit)
            return no_runtime(live, limit);
        if (waited >= SLOW_START && !TAKE_AND_RESET(has_told, true))
            notify(live->context.observer, NOTICE_INFO,
                   "Still waiting for a .NET runtime in %s. %s", live->launch.name,
                   NEEDS_OF_LAUNCH);
        TRY(take_turn(live, NO_DEADLINE));
    }
    return NULL;
}

struct error *live_connect(struct live *live)
{
    assert(live->state == LIVE_NEW);
    live->state = LIVE_CONNECTING;
    TRY(cleanup_init(&live->context.cleanup));
    for (size_t i = live->backends.count; i-- > 0;) {
        struct backend *backend = live->backends.items[i];
        TRY(backend->operations->prepare ? backend->operations->prepare(backend) : NULL);
    }
    if (live->caller->catch_interrupts)
        live->caller->catch_interrupts();
    TRY(live->context.launch.command ? launch(live) : find_processes(live));
    live->state = LIVE_CONNECTED;
    return NULL;
}
