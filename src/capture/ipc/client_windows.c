#include "capture/ipc/client.h"

#include "base/file.h"
#include "base/match.h"
#include "base/wording.h"
#include "capture/ipc/connection.h"
#include "capture/process/socket.h"

static struct error *no_pipe(const struct ipc_client *client)
{
    return error_hint(
        error_refused("%s has no diagnostics pipe", client->label), "%s %s",
        "Only .NET Core 3.1 and later have one, and not with DOTNET_EnableDiagnostics=0. "
        "'clrlens ps' lists the .NET processes.",
        reword("ETW can record events without one."));
}

struct error *ipc_client_open_pid(struct ipc_client *client, pid_t pid)
{
    TRY(process_read(pid, &client->process));
    ipc_client_label(client);
    client->pipe = runtime_pipe_name(pid);
    client->lacks_pipe = !pipe_exists(client->pipe.text);
    return client->lacks_pipe ? no_pipe(client) : NULL;
}

struct error *ipc_client_open_path(struct ipc_client *client, const char *path)
{
    client->pipe = pipe_name(path);
    CLEANUP(close_fd) int connection = pipe_connect(client->pipe.text);
    if (connection < 0 && errno != EBUSY)
        return error_os(errno, "cannot connect to %s", client->pipe.text);
    ipc_client_identify(client, connection);
    return NULL;
}

bool ipc_is_runtimes_path(const char *path)
{
    return starts_with(path_base_name(path), "dotnet-diagnostic-");
}

struct error *ipc_connect_directly(struct ipc_client *client, int *connection)
{
    CLEANUP(close_fd) int fd = pipe_connect(client->pipe.text);
    int errnum = fd < 0 ? errno : 0;

    if (client->lacks_pipe)
        return no_pipe(client);
    /* Between two connections, a runtime may have no pipe for a moment. */
    if (errnum == EBUSY || (errnum == ENOENT && process_refresh(&client->process)))
        return AGAIN;
    if (is_denied(errnum))
        return process_denied(&client->process);
    if (errnum == ENOENT)
        return ipc_hung_up(client, "before it could be asked");
    if (errnum)
        return error_os(errnum, "cannot connect to %s", client->label);
    if (client->process.pid && connection_peer(fd) != client->process.pid)
        return error_new("the diagnostics pipe of %s is served by another process", client->label);
    *connection = TAKE_FD(fd);
    return NULL;
}
