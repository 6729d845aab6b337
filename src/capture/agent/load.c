#include "capture/agent/load.h"

#include <assert.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/ipc/commands.h"
#include "capture/ipc/connection.h"
#include "capture/ipc/unix_socket.h"
#include "capture/process/settings.h"
#include "clr/runtimes.h"

#define HRESULT_NOT_SUPPORTED UINT32_C(0x80131515)
#define HRESULT_LIBRARY_NOT_LOADED UINT32_C(0x8007007e)
#define START_CHECK_INTERVAL (50 * MILLISECOND)
#define LONGEST_WAY_TO_PAUSE (3 * SECOND)
#define PAUSE_CHECK_INTERVAL (5 * MILLISECOND)

/* The runtime loads its profilers within milliseconds, and does not say if it could not. */
#define LOADING_TIMEOUT (10 * SECOND)

enum {
    MAX_ATTEMPTS = 6,
    MAX_REASONS = 5,
};

struct error *agent_explain(const struct ipc_client *client, uint32_t result)
{
    switch (result) {
    case AGENT_BUSY:
        return error_hint(
            error_of_kind(ERROR_BUSY, "another clrlens is examining %s", client->label),
            "Try again when it has finished. If it has just been killed or stopped, its agent "
            "will leave within seconds.");
    case AGENT_OLD_RUNTIME:
        return error_refused("the runtime of %s lacks what the agent needs", client->label);
    case AGENT_NO_CHANNEL:
        return error_refused("the connection to %s does not end at a Unix socket", client->label);
    case AGENT_NO_RESOURCES:
        return error_refused("%s could not spare the agent a thread, a descriptor or memory",
                             client->label);
    case AGENT_NO_HOOKS:
        return error_hint(error_refused("%s could not load the hooks for malloc", client->label),
                          "It must be allowed to make a file in memory, and to run code from it.");
    case AGENT_UNLOADING:
        return error_hint(
            error_refused("%s keeps unloading assemblies that have static fields", client->label),
            "Its runtime could crash if its heap were walked now, by any tool. Try again when it "
            "is quieter.");
    case AGENT_OVERLOOKED:
        return error_hint(
            error_refused(
                "another profiler has left %s, or declined to load, after which its runtime "
                "ignores the agent",
                client->label),
            "If CORECLR_ENABLE_PROFILING is set for a profiler that it does not use, unset that.");
    default:
        return NULL;
    }
}

static struct agent_loader *loader_of(struct ipc_exchange *exchange)
{
    return CONTAINER_OF(exchange, struct agent_loader, exchange);
}

static void finish(void *context, struct error *outcome)
{
    struct agent_loader *loader = context;

    loader->is_done = true;
    if (loader->then.call)
        loader->then.call(loader->then.context, outcome);
    else
        loader->outcome = outcome;
}

/* Destroys the reason. */
static void reject_place(struct agent_loader *loader, struct error *reason)
{
    notify(loader->client->observer, NOTICE_DETAIL, "No place for the agent: %s", reason->message);
    if (loader->reason_count++ < MAX_REASONS)
        buffer_printf(&loader->reasons, "%s%s", loader->reasons.size ? "; " : "", reason->message);
    error_destroy(reason);
    placement_deinit(&loader->placement);
    loader->next_place++;
}

static struct error *try_place(struct agent_loader *loader, const struct place *place)
{
    struct cleanup *cleanup = loader->client->cleanup;
    int connection = loader->exchange.connection;

    if (place->kind == PLACE_MEMORY)
        return placement_in_memory(&loader->placement, cleanup, connection);
    close_fd(&loader->directory);
    TRY(places_open(&loader->places, place, &loader->directory));
    return placement_in_directory(&loader->placement, cleanup, connection, loader->directory,
                                  place->path_in_target);
}

static struct error *place_library(struct agent_loader *loader)
{
    while (loader->next_place < loader->places.list.count && loader->attempts < MAX_ATTEMPTS) {
        struct error *unfit = try_place(loader, &loader->places.list.items[loader->next_place]);
        if (!unfit)
            return NULL;
        reject_place(loader, unfit);
    }
    return error_hint(error_new("there is no place from which %s can load the agent (%s)",
                                loader->client->label, buffer_string(&loader->reasons)),
                      "Run clrlens in its container as its user, or give it a temporary directory "
                      "that is writable, not noexec, and sticky if others can write to it.");
}

static bool loads_guard(const struct agent_loader *loader)
{
    return loader->request.job == AGENT_JOB_GUARD;
}

static struct error *write_library(struct ipc_exchange *exchange, struct buffer *payload)
{
    buffer_append(payload, loads_guard(loader_of(exchange)) ? GUARD_CLASS_ID : AGENT_CLASS_ID,
                  sizeof(AGENT_CLASS_ID));
    ipc_put_string(payload, buffer_string(&loader_of(exchange)->placement.path));
    return NULL;
}

static struct error *write_attach(struct ipc_exchange *exchange, struct buffer *payload)
{
    struct agent_loader *loader = loader_of(exchange);

    TRY(place_library(loader));
    buffer_u32(payload, (uint32_t)MIN(loader->client->timeout / MILLISECOND, INT32_MAX));
    TRY(write_library(exchange, payload));
    buffer_u32(payload, sizeof(loader->request));
    buffer_append(payload, &loader->request, sizeof(loader->request));
    buffer_append(&exchange->trailer, loader->request.token, AGENT_TOKEN_SIZE);
    return NULL;
}

static struct error *read_attach(struct ipc_exchange *exchange)
{
    struct agent_loader *loader = loader_of(exchange);
    struct cursor reply = cursor_over(exchange->reply.data, exchange->reply.size);
    const char *path = buffer_string(&loader->placement.path);

    exchange->refusal = exchange->refusal ?: cursor_u32(&reply);
    if (exchange->refusal == HRESULT_LIBRARY_NOT_LOADED) {
        loader->attempts++;
        reject_place(loader, error_new("it could not load %s", path));
        return ipc_repeat(exchange, 0);
    }
    if (!exchange->refusal) {
        notify(loader->client->observer, NOTICE_DETAIL, "Loaded the agent from %s", path);
        loader->channel = TAKE_FD(exchange->connection);
    }
    placement_deinit(&loader->placement);
    /* This is the only sign of it in a process that cannot be seen. */
    if (exchange->refusal == HRESULT_NOT_SUPPORTED && !loader->client->process.pid)
        loader->client->is_native_aot = true;
    if (exchange->refusal == HRESULT_NOT_STARTED && clock_monotonic() < loader->deadline)
        return ipc_repeat(exchange, START_CHECK_INTERVAL);
    return agent_explain(loader->client, exchange->refusal)
               ?: ipc_check(exchange, "load the profiler");
}

static struct error *find_places(const struct ipc_client *client, const struct buffer *environment,
                                 struct places *places)
{
    const char *temporary = environment_find(environment, "TMPDIR");
    char socket_path[PATH_MAX] = {0};
    struct stat socket;

    struct agent_host host = {
        .pid = client->process.pid,
        .uid = client->process.pid ? client->process.uid : geteuid(),
        .temporary_directory = temporary && *temporary == '/' ? temporary : "/tmp",
        .shared_directory = temporary_directory(),
    };

    if (client->has_socket && fstat(client->socket_file, &socket) == 0 &&
        readlink(descriptor_path(client->socket_file).text, socket_path, sizeof(socket_path) - 1) >
            0) {
        host.uid = socket.st_uid;
        host.shared_directory = dirname(socket_path);
    }
    return places_init(places, &host);
}

/* The runtime heeds this setting only at its start, but whoever made it wants no profiler. */
static struct error *check_consent(const struct ipc_client *client,
                                   const struct buffer *environment)
{
    struct runtime_setting setting =
        runtime_setting_find(environment, "EnableDiagnostics_Profiler");

    if (runtime_setting_is_on(&setting, true))
        return NULL;
    return error_refused("%s was started with %s=%s", client->label, setting.variable,
                         setting.value);
}

/* Takes over the outcome of asking for the environment, which an old runtime does not show. */
static struct error *check_runtime(const struct agent_loader *loader, struct error *outcome)
{
    const struct ipc_client *client = loader->client;
    unsigned major = client->runtime.major;

    if (runtime_has(major, RUNTIME_LOADS_AGENT) && !client->is_native_aot)
        return outcome ?: check_consent(client, &loader->exchange.reply);
    error_destroy(outcome);
    if (client->is_native_aot)
        return error_refused("%s is a Native AOT program, which loads no profiler", client->label);
    return error_refused("the agent needs .NET %u or later, and %s runs on %s",
                         first_runtime_with(RUNTIME_LOADS_AGENT), client->label,
                         major == 5 ? ".NET 5" : ".NET Core 3");
}

static void attach(void *context, struct error *outcome)
{
    struct agent_loader *loader = context;
    struct ipc_client *client = loader->client;
    struct error *error = check_runtime(loader, outcome)
                              ?: find_places(client, &loader->exchange.reply, &loader->places);

    if (!error && getrandom(loader->request.token, AGENT_TOKEN_SIZE, 0) != AGENT_TOKEN_SIZE)
        error = error_os(errno, "cannot get random bytes");
    if (error)
        finish(loader, error);
    else
        ipc_begin(&loader->exchange, client,
                  (struct ipc_request){IPC_ATTACH_PROFILER, IPC_PROMPT, write_attach, read_attach},
                  (struct continuation){finish, loader});
}

static void begin(struct agent_loader *loader, struct ipc_client *client,
                  struct agent_request request, struct continuation then)
{
    assert(client->runtime.major && !loader->client);
    *loader = (struct agent_loader){-1, client, request, then, .directory = -1, .listener = -1};
}

void agent_begin_attach_within(struct agent_loader *loader, struct ipc_client *client,
                               struct agent_request request, int64_t timeout,
                               struct continuation then)
{
    begin(loader, client, request, then);
    loader->deadline = deadline_after(timeout);
    ipc_begin_environment(&loader->exchange, client, (struct continuation){attach, loader});
}

/* A runtime that has connected to a listener was resumed only a moment ago. */
void agent_begin_attach(struct agent_loader *loader, struct ipc_client *client,
                        struct agent_request request, struct continuation then)
{
    agent_begin_attach_within(loader, client, request, client->listener ? client->timeout : 0,
                              then);
}

static struct error *listen_for_agent(struct agent_loader *loader)
{
    const struct ipc_client *client = loader->client;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (client->process.uid != geteuid() || client->process.inner_pid != client->process.pid)
        return error_new("%s runs as another user, or in a container", client->label);
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
             loads_guard(loader) ? GUARD_LAUNCH_SOCKET : AGENT_LAUNCH_SOCKET,
             client->process.inner_pid);
    loader->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (loader->listener < 0 ||
        bind(loader->listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(loader->listener, SOMAXCONN) != 0)
        return error_os(errno, "cannot listen for the agent");
    return NULL;
}

/* A runtime connects just before it begins to wait, and until then calls the request invalid. */
static struct error *read_offer(struct ipc_exchange *exchange)
{
    if (exchange->refusal == HRESULT_INVALID_ARGUMENT &&
        clock_monotonic() < loader_of(exchange)->deadline)
        return ipc_repeat(exchange, PAUSE_CHECK_INTERVAL);
    return ipc_check(exchange, "load the profiler at its start");
}

static void offer(void *context, struct error *outcome)
{
    struct agent_loader *loader = context;
    struct ipc_client *client = loader->client;
    struct error *error = check_runtime(loader, outcome) ?: listen_for_agent(loader);

    /* If we die, the file's path must not pass to a stranger while the runtime may yet open it. */
    error = error ?: placement_in_memory(&loader->placement, client->cleanup, NO_CONNECTION);
    loader->deadline = deadline_after(LONGEST_WAY_TO_PAUSE);
    if (error)
        finish(loader, error);
    else
        ipc_begin(&loader->exchange, client,
                  (struct ipc_request){IPC_STARTUP_PROFILER, IPC_PROMPT, write_library, read_offer},
                  (struct continuation){finish, loader});
}

void agent_begin_offer(struct agent_loader *loader, struct ipc_client *client,
                       struct agent_request request, struct continuation then)
{
    begin(loader, client, request, then);
    ipc_begin_environment(&loader->exchange, client, (struct continuation){offer, loader});
}

static struct error *accept_agent(struct agent_loader *loader)
{
    struct ipc_client *client = loader->client;
    CLEANUP(close_fd)
    int connection = accept4(loader->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    /* Anybody may connect to an abstract name. */
    if (connection < 0 || connection_peer(connection) != client->process.pid)
        return clock_monotonic() < loader->deadline && process_refresh(&client->process)
                   ? AGAIN
                   : error_new("%s did not load the agent at its start", client->label);
    if (!loads_guard(loader) &&
        send(connection, &loader->request, sizeof(loader->request), MSG_NOSIGNAL) < 0)
        return ipc_hung_up(client, "as the agent started");
    loader->channel = TAKE_FD(connection);
    placement_deinit(&loader->placement);
    return NULL;
}

static void on_connection(struct watcher *watcher)
{
    struct agent_loader *loader = CONTAINER_OF(watcher, struct agent_loader, accepting);
    struct error *error = accept_agent(loader);

    if (error == AGAIN)
        watcher_start(watcher, loader->client->loop, loader->listener, POLLIN,
                      deadline_after(IPC_CHECK_INTERVAL));
    else
        finish(loader, error);
}

void agent_begin_accept(struct agent_loader *loader, struct continuation then)
{
    assert(loader->is_done && loader->listener >= 0);
    loader->is_done = false;
    loader->then = then;
    loader->deadline = deadline_after(LOADING_TIMEOUT);
    loader->accepting.callback = on_connection;
    timer_start(&loader->accepting, loader->client->loop, 0);
}

struct error *agent_loader_await(struct agent_loader *loader)
{
    struct loop *loop = loader->client->loop;

    assert(!loader->then.call);
    while (!loader->is_done)
        TRY(observer_check(loop->observer) ?: loop_turn(loop, NO_DEADLINE));
    return ipc_await_death(loader->client, TAKE(loader->outcome));
}

void agent_loader_deinit(struct agent_loader *loader)
{
    if (!loader->client)
        return;
    if (loader->exchange.was_sent && !loader->exchange.refusal)
        placement_abandon(&loader->placement);
    placement_deinit(&loader->placement);
    watcher_stop(&loader->accepting);
    ipc_exchange_deinit(&loader->exchange);
    places_deinit(&loader->places);
    buffer_deinit(&loader->reasons);
    error_destroy(loader->outcome);
    close_fd(&loader->channel);
    close_fd(&loader->directory);
    close_fd(&loader->listener);
    *loader = (struct agent_loader){0};
}
