#include "capture/ipc/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/ipc/listener.h"
#include "capture/ipc/unix_socket.h"
#include "capture/process/socket.h"

#define RETRY_INTERVAL (20 * MILLISECOND)
#define WORK_CHECK_INTERVAL (250 * MILLISECOND)
#define TIME_TO_DIE SECOND

static void set_label(struct ipc_client *client)
{
    if (client->process.pid)
        snprintf(client->label, sizeof(client->label), "process %d", client->process.pid);
    else
        snprintf(client->label, sizeof(client->label), "the process");
}

void ipc_client_identify(struct ipc_client *client, int connection)
{
    struct process peer;
    CLEANUP(error_cleanup) struct error *unseen = process_read(unix_peer(connection), &peer);

    client->process = unseen ? (struct process){0} : peer;
    set_label(client);
}

struct error *ipc_client_open_pid(struct ipc_client *client, pid_t pid)
{
    TRY(process_read(pid, &client->process));
    set_label(client);
    TRY(process_find_socket(&client->process, &client->socket_file));
    client->has_socket = true;
    return NULL;
}

struct error *ipc_client_open_path(struct ipc_client *client, const char *path)
{
    CLEANUP(close_fd) int connection = -1;

    set_label(client);
    TRY(check_proc());
    client->socket_file = open(path, O_PATH | O_CLOEXEC);
    client->has_socket = client->socket_file >= 0;
    int errnum = client->has_socket ? unix_connect(client->socket_file, &connection) : errno;
    if (errnum)
        return error_hint(error_os(errnum, "cannot connect to %s", path), "%s",
                          is_denied(errnum)
                              ? "Run clrlens as the user who owns the socket, or with sudo."
                              : "No runtime listens there. 'clrlens ps' lists the processes that "
                                "-p can reach; to wait for one to connect, use PATH,listen.");
    ipc_client_identify(client, connection);
    return NULL;
}

void ipc_client_deinit(struct ipc_client *client)
{
    if (TAKE_AND_RESET(client->has_socket, false))
        close_fd(&client->socket_file);
}

struct error *ipc_client_copy(const struct ipc_client *client, struct ipc_client *copy)
{
    int socket_file = client->has_socket ? fcntl(client->socket_file, F_DUPFD_CLOEXEC, 0) : 0;

    if (socket_file < 0)
        return error_os(errno, "cannot keep the way to %s", client->label);
    *copy = *client;
    copy->socket_file = socket_file;
    return NULL;
}

static bool is_stopped(struct ipc_client *client)
{
    return process_refresh(&client->process) && client->process.state == 'T';
}

struct error *ipc_timed_out(struct ipc_client *client)
{
    if (is_stopped(client))
        return error_hint(error_new("%s is stopped, and cannot answer", client->label),
                          "Let it continue with 'kill -CONT %d'.", client->process.pid);
    return error_hint(
        error_new("%s did not answer within %s", client->label,
                  human_duration(client->timeout).text),
        "It may be frozen, held by a debugger, short of memory, or busy with another tool's "
        "request. Try again, or allow more time with --timeout.");
}

/* A dying process closes its sockets a moment before /proc shows it as gone. */
static bool has_died(struct ipc_client *client)
{
    int64_t deadline = deadline_after(TIME_TO_DIE);

    while (process_refresh(&client->process)) {
        if (clock_monotonic() >= deadline)
            return false;
        sleep_for(RETRY_INTERVAL);
    }
    return client->process.pid != 0;
}

struct error *ipc_hung_up(struct ipc_client *client, const char *when)
{
    if (has_died(client))
        return error_hint(error_new("%s died %s", client->label, when),
                          "Its log may say why. If it ran out of memory, 'dmesg' or the "
                          "container's status will show an OOM kill.");
    return error_hint(error_new("%s closed the connection %s", client->label, when),
                      "It may be shutting down. If it is still running, try again.");
}

static struct error *connect_to_socket(struct ipc_client *client, int *connection)
{
    int64_t deadline = deadline_after(client->timeout);
    int errnum;

    /* A full backlog cannot be polled for. */
    while ((errnum = unix_connect(client->socket_file, connection)) == EAGAIN) {
        if (clock_monotonic() >= deadline)
            return ipc_timed_out(client);
        TRY(observer_sleep(client->observer, RETRY_INTERVAL));
    }
    if (is_denied(errnum))
        return process_denied(&client->process);
    if (errnum == ECONNREFUSED)
        return ipc_hung_up(client, "before it could be asked");
    return errnum ? error_os(errnum, "cannot connect to %s", client->label) : NULL;
}

struct error *ipc_connect(struct ipc_client *client, int *connection)
{
    CLEANUP(close_fd) int fd = -1;

    /* A command left with a stopped process would run whenever it continues, for nobody. */
    if (is_stopped(client))
        return ipc_timed_out(client);
    if (client->listener)
        return ipc_listener_take(client->listener, client, connection);

    TRY(connect_to_socket(client, &fd));
    if (client->process.pid && unix_peer(fd) != client->process.pid)
        return error_hint(
            error_new("the diagnostics socket of %s is served by another process", client->label),
            "Two containers may share a temporary directory. Restart it with its own TMPDIR.");
    *connection = TAKE_FD(fd);
    return NULL;
}

bool ipc_has_worked(struct ipc_client *client)
{
    uint64_t before = client->process.cpu_ticks;

    return !client->process.pid ||
           (process_refresh(&client->process) && client->process.cpu_ticks != before);
}

struct error *ipc_wait(struct ipc_client *client, int connection, enum ipc_timeout_kind timeout)
{
    int64_t deadline = deadline_after(client->timeout);

    for (;;) {
        bool ready;
        int64_t next_check = deadline_after(WORK_CHECK_INTERVAL);
        TRY(observer_wait(client->observer, connection, POLLIN, MIN(deadline, next_check), &ready));
        if (ready)
            return NULL;
        if (timeout == IPC_WHILE_WORKING && ipc_has_worked(client))
            deadline = deadline_after(client->timeout);
        else if (clock_monotonic() >= deadline)
            return ipc_timed_out(client);
    }
}
