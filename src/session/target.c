#include "session/target.h"

#include <strings.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "capture/ipc/unix_socket.h"
#include "capture/process/program.h"

static struct error *listen_on(struct target *target, const char *path, int64_t deadline)
{
    TRY(ipc_listener_create(path, &target->listener));
    CLEANUP(free_pointer) char *absolute = realpath(path, NULL);
    notify(target->client.observer, NOTICE_INFO,
           "Waiting for a process started with DOTNET_DiagnosticPorts=%s", absolute ?: path);
    TRY(ipc_listener_accept(target->listener, deadline, &target->client));
    if (target->client.listener)
        return NULL;
    return error_hint(error_new("no runtime connected to %s within %s", path,
                                human_duration(target->client.timeout).text),
                      "It must be .NET 5 or later, and run as the same user as clrlens.");
}

/* A bare path is one to listen on, as for the dotnet tools, unless it is plainly a runtime's. */
static bool is_runtime_socket(const char *path)
{
    return glob_match("dotnet-diagnostic-*-socket", path_base_name(path)) || unix_probe(path) == 0;
}

static struct error *open_port(struct target *target, const struct target_settings *settings)
{
    CLEANUP(free_pointer) char *path = strdup(settings->port);

    TRY_ALLOC(path);
    char *comma = strrchr(path, ',');
    const char *mode = comma && !strchr(comma, '/') ? comma + 1 : NULL;
    if (mode)
        *comma = '\0';
    if (!*path || (mode && strcasecmp(mode, "connect") != 0 && strcasecmp(mode, "listen") != 0))
        return error_usage("--diagnostic-port: '%s' is not PATH, PATH,connect or PATH,listen",
                           settings->port);
    if (mode ? strcasecmp(mode, "connect") == 0 : is_runtime_socket(path))
        return ipc_client_open_path(&target->client, path);
    return listen_on(target, path,
                     settings->timeout ? deadline_after(settings->timeout) : NO_DEADLINE);
}

struct error *target_init(struct target *target, const struct target_settings *settings,
                          struct observer *observer)
{
    CLEANUP(programs_deinit) struct programs programs = {0};
    pid_t pid = settings->pids.items[0];

    *target = (struct target){
        .client = {.observer = observer, .timeout = settings->timeout ?: IPC_DEFAULT_TIMEOUT},
    };
    if (!target_is_given(settings))
        return error_hint(error_usage("no process was given"),
                          "Name one with -p PID or -n NAME. 'clrlens ps' lists them.");
    if (settings->pids.count > 1)
        return error_hint(error_usage("this takes only one process"),
                          "Run it for each. 'clrlens merge' joins the traces.");
    if ((pid != 0) + (settings->name != NULL) + (settings->port != NULL) > 1)
        return error_usage("give only one of -p, -n and --diagnostic-port");
    if (settings->port)
        return open_port(target, settings);
    if (settings->name) {
        TRY(programs_list(&programs));
        TRY(programs_find(&programs, settings->name, &pid));
    }
    return ipc_client_open_pid(&target->client, pid);
}

void target_deinit(struct target *target)
{
    ipc_client_deinit(&target->client);
    ipc_listener_cleanup(&target->listener);
}
