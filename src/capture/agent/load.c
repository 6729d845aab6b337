#include "capture/agent/load.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/agent/placement.h"
#include "capture/agent/places.h"
#include "capture/ipc/commands.h"

#define HRESULT_LIBRARY_NOT_LOADED UINT32_C(0x8007007e)
#define START_CHECK_INTERVAL (50 * MILLISECOND)

enum {
    OLDEST_RUNTIME = 6, /* the first with notification-only profilers */
    MAX_ATTEMPTS = 6,
    MAX_REASONS = 5,
};

struct search {
    struct ipc_client *client;
    const struct agent_request *request;
    struct places places;
    unsigned attempts; /* in which the runtime could not load the file */
    unsigned reason_count;
    struct buffer reasons; /* why places did not serve */
    uint32_t last_refusal;
    int channel; /* once one has */
};

static void search_deinit(struct search *search)
{
    places_deinit(&search->places);
    buffer_deinit(&search->reasons);
}

/* Destroys the reason. */
static void reject_place(struct search *search, struct error *reason)
{
    notify(search->client->observer, NOTICE_DETAIL, "No place for the agent: %s", reason->message);
    if (search->reason_count++ < MAX_REASONS)
        buffer_printf(&search->reasons, "%s%s", search->reasons.size ? "; " : "", reason->message);
    error_destroy(reason);
}

static struct error *busy(const struct ipc_client *client)
{
    struct error *error = error_hint(error_new("another clrlens is examining %s", client->label),
                                     "Try again when it has finished. If it has just been killed "
                                     "or stopped, its agent will leave within seconds.");

    if (error->kind == ERROR_FAILED)
        error->errnum = EBUSY;
    return error;
}

struct error *agent_explain(const struct ipc_client *client, uint32_t result)
{
    switch (result) {
    case AGENT_BUSY:
        return busy(client);
    case AGENT_OLD_RUNTIME:
        return error_new("the runtime of %s lacks what the agent needs", client->label);
    case AGENT_NO_CHANNEL:
        return error_new("the connection to %s does not end at a Unix socket", client->label);
    case AGENT_NO_RESOURCES:
        return error_new("%s could not spare the agent a thread, a descriptor or memory",
                         client->label);
    case AGENT_UNLOADING:
        return error_hint(
            error_new("%s keeps unloading assemblies that have static fields", client->label),
            "Its runtime could crash if its heap were walked now, by any tool. Try again when it "
            "is quieter.");
    case AGENT_OVERLOOKED:
        return error_hint(
            error_new("another profiler has left %s, or declined to load, after which its runtime "
                      "ignores the agent",
                      client->label),
            "If CORECLR_ENABLE_PROFILING is set for a profiler that it does not use, unset that.");
    default:
        return NULL;
    }
}

/* A library that does not load is the place's fault, and no error. */
static struct error *attach(struct search *search, struct placement *placement,
                            struct ipc_exchange *exchange)
{
    const struct profiler_request request = {
        .class_id = {AGENT_CLASS_ID},
        .path = buffer_string(&placement->path),
        .data = search->request,
        .data_size = sizeof(*search->request),
    };

    buffer_append(&exchange->trailer, search->request->token, AGENT_TOKEN_SIZE);
    struct error *error = ipc_attach_profiler(search->client, &request, exchange);
    search->last_refusal = exchange->refusal;
    if (!error) {
        notify(search->client->observer, NOTICE_DETAIL, "Loaded the agent from %s", request.path);
        search->channel = TAKE_FD(exchange->connection);
    } else if (exchange->refusal == HRESULT_LIBRARY_NOT_LOADED) {
        search->attempts++;
        error_destroy(TAKE(error));
        reject_place(search, error_new("it could not load %s", request.path));
    } else if (!exchange->refusal) {
        placement_abandon(placement);
    }

    struct error *explained = agent_explain(search->client, exchange->refusal);
    if (explained)
        error_destroy(error);
    return explained ?: error;
}

static struct error *try_place(struct search *search, const struct place *place)
{
    CLEANUP(close_fd) int directory = -1;
    CLEANUP(ipc_exchange_deinit) struct ipc_exchange exchange = IPC_EXCHANGE;
    CLEANUP(placement_deinit) struct placement placement = {0};
    bool in_memory = place->kind == PLACE_MEMORY;
    struct error *unfit = in_memory ? NULL : places_open(&search->places, place, &directory);

    if (!unfit) {
        TRY(ipc_connect(search->client, &exchange.connection));
        exchange.is_connected = true;
        unfit = in_memory ? placement_in_memory(&placement, exchange.connection)
                          : placement_in_directory(&placement, exchange.connection, directory,
                                                   place->path_in_target);
    }
    if (!unfit)
        return attach(search, &placement, &exchange);
    reject_place(search, unfit);
    return NULL;
}

/* A runtime that has connected to a listener was resumed only a moment ago. */
static struct error *try_place_once_started(struct search *search, const struct place *place)
{
    const struct ipc_client *client = search->client;
    int64_t deadline = deadline_after(client->listener ? client->timeout : 0);

    for (;;) {
        search->last_refusal = 0;
        struct error *error = try_place(search, place);
        if (search->last_refusal != HRESULT_NOT_STARTED || clock_monotonic() >= deadline)
            return error;
        error_destroy(error);
        TRY(observer_sleep(client->observer, START_CHECK_INTERVAL));
    }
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

static struct error *check_runtime(struct ipc_client *client)
{
    struct runtime_info info;

    TRY(ipc_runtime_info(client, &info));
    if (info.major < OLDEST_RUNTIME)
        return error_new("the agent needs .NET %d or later, and %s runs on %s", OLDEST_RUNTIME,
                         client->label, info.major == 5 ? ".NET 5" : ".NET Core 3");
    return NULL;
}

/* The runtime heeds this setting only at its start, but whoever made it wants no profiler. */
static struct error *check_consent(const struct ipc_client *client,
                                   const struct buffer *environment)
{
    static const char *const names[] = {"DOTNET_EnableDiagnostics_Profiler",
                                        "COMPlus_EnableDiagnostics_Profiler"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *value = environment_find(environment, names[i]);
        if (value && strcmp(value, "0") == 0)
            return error_new("%s was started with %s=0", client->label, names[i]);
    }
    return NULL;
}

struct error *agent_check_runtime(struct ipc_client *client, struct buffer *environment)
{
    TRY(check_runtime(client));
    TRY(ipc_environment(client, environment));
    return check_consent(client, environment);
}

struct error *agent_load(struct ipc_client *client, struct agent_request *request, int *channel)
{
    CLEANUP(search_deinit) struct search search = {client, request, .channel = -1};
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    if (getrandom(request->token, sizeof(request->token), 0) != sizeof(request->token))
        return error_os(errno, "cannot get random bytes");
    TRY(agent_check_runtime(client, &environment));
    TRY(find_places(client, &environment, &search.places));
    vec_for_each (place, &search.places.list) {
        if (search.channel < 0 && search.attempts < MAX_ATTEMPTS)
            TRY(try_place_once_started(&search, place));
    }
    *channel = search.channel;
    if (*channel >= 0)
        return NULL;
    return error_hint(error_new("there is no place from which %s can load the agent (%s)",
                                client->label, buffer_string(&search.reasons)),
                      "Run clrlens in its container as its user, or give it a temporary directory "
                      "that is writable, not noexec, and sticky if others can write to it.");
}
