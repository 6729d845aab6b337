#include "capture/ipc/client.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/match.h"
#include "base/wording.h"
#include "capture/ipc/connection.h"
#include "capture/ipc/unix_socket.h"
#include "capture/process/socket.h"

struct error *ipc_client_open_pid(struct ipc_client *client, pid_t pid)
{
    TRY(process_read(pid, &client->process));
    ipc_client_label(client);
    TRY(process_find_socket(&client->process, &client->socket_file));
    client->has_socket = true;
    return NULL;
}

struct error *ipc_client_open_path(struct ipc_client *client, const char *path)
{
    CLEANUP(close_fd) int connection = -1;

    ipc_client_label(client);
    TRY(check_proc());
    client->socket_file = open(path, O_PATH | O_CLOEXEC);
    client->has_socket = client->socket_file >= 0;
    int errnum = client->has_socket ? unix_connect(client->socket_file, &connection) : errno;
    if (errnum)
        return error_hint(
            error_os(errnum, "cannot connect to %s", path), "%s",
            is_denied(errnum)
                ? "Run clrlens as the user who owns the socket, or with sudo."
                : reword("No runtime listens there. To wait for one to connect, use PATH,listen."));
    ipc_client_identify(client, connection);
    return NULL;
}

bool ipc_is_runtimes_path(const char *path)
{
    return glob_match("dotnet-diagnostic-*-socket", path_base_name(path)) || unix_probe(path) == 0;
}

struct error *ipc_connect_directly(struct ipc_client *client, int *connection)
{
    CLEANUP(close_fd) int fd = -1;
    int errnum = unix_connect(client->socket_file, &fd);

    if (errnum == EAGAIN)
        return AGAIN;
    if (is_denied(errnum))
        return process_denied(&client->process);
    if (errnum == ECONNREFUSED)
        return ipc_hung_up(client, "before it could be asked");
    if (errnum)
        return error_os(errnum, "cannot connect to %s", client->label);
    if (client->process.pid && connection_peer(fd) != client->process.pid)
        return error_hint(
            error_new("the diagnostics socket of %s is served by another process", client->label),
            "Two containers may share a temporary directory. Restart it with its own TMPDIR.");
    *connection = TAKE_FD(fd);
    return NULL;
}
