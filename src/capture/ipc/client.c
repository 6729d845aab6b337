#include "capture/ipc/client.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/wording.h"
#include "capture/ipc/connection.h"
#include "capture/ipc/listener.h"
#include "capture/process/native_aot.h"

#define RETRY_INTERVAL (20 * MILLISECOND)
#define TIME_TO_DIE SECOND

void ipc_client_label(struct ipc_client *client)
{
    if (client->process.pid)
        snprintf(client->label, sizeof(client->label), "process %d", client->process.pid);
    else
        snprintf(client->label, sizeof(client->label), "the process");
}

void ipc_client_identify(struct ipc_client *client, int connection)
{
    struct process peer;
    CLEANUP(error_cleanup) struct error *unseen = process_read(connection_peer(connection), &peer);

    client->process = unseen ? (struct process){0} : peer;
    ipc_client_label(client);
}

void ipc_client_examine(struct ipc_client *client)
{
    exit_watch_init(&client->exit, &client->process);
    client->is_native_aot = process_is_native_aot(&client->process);
}

void ipc_client_deinit(struct ipc_client *client)
{
    exit_watch_deinit(&client->exit);
    if (TAKE_AND_RESET(client->has_socket, false))
        close_fd(&client->socket_file);
}

bool ipc_is_stopped(struct ipc_client *client)
{
    return process_refresh(&client->process) && client->process.state == 'T';
}

struct error *ipc_timed_out(struct ipc_client *client)
{
    if (ipc_is_stopped(client))
        return error_hint(
            error_of_kind(ERROR_TIMEOUT, "%s is stopped, and cannot answer", client->label),
            "Let it continue with 'kill -CONT %d'.", client->process.pid);
    return error_hint(error_of_kind(ERROR_TIMEOUT, "%s did not answer within %s", client->label,
                                    human_duration(client->timeout).text),
                      reword("It may be frozen, held by a debugger, short of memory, or busy with "
                             "another tool's request. Try again, or raise the timeout."));
}

static bool has_died(struct ipc_client *client)
{
    return client->process.pid && !process_refresh(&client->process);
}

static struct error *died(const struct ipc_client *client, const char *when,
                          const struct process_end *end)
{
    if (!end->is_known)
        return error_hint(error_of_kind(ERROR_GONE, "%s died %s", client->label, when),
                          "Its log may say why. If it ran out of memory, 'dmesg' or the "
                          "container's status will show an OOM kill.");
    return error_hint(error_of_kind(ERROR_GONE, "%s %s %s: it %s", client->label,
                                    end->is_failure ? "died" : "ended", when, end->how),
                      end->is_oom_kill ? "'dmesg' has the kernel's account of it."
                                       : "Its log may say why.");
}

struct error *ipc_check_end(struct ipc_client *client, const char *when)
{
    struct process_end end;

    return exit_watch_check(&client->exit, &end) && end.is_failure ? died(client, when, &end)
                                                                   : NULL;
}

struct error *ipc_hung_up(struct ipc_client *client, const char *when)
{
    struct process_end end = {0};

    client->hung_up_when = when;
    if (exit_watch_check(&client->exit, &end) || has_died(client))
        return died(client, when, &end);
    return error_hint(error_of_kind(ERROR_GONE, "%s closed the connection %s", client->label, when),
                      "It may be shutting down. If it is still running, try again.");
}

struct error *ipc_await_death(struct ipc_client *client, struct error *error)
{
    if (!error_is(error, ERROR_GONE) || !client->hung_up_when || !client->process.pid)
        return error;
    for (int64_t deadline = deadline_after(TIME_TO_DIE); !has_died(client);) {
        CLEANUP(error_cleanup) struct error *cancelled = loop_sleep(client->loop, RETRY_INTERVAL);
        if (cancelled || clock_monotonic() >= deadline)
            return error;
    }
    error_destroy(error);
    return ipc_hung_up(client, client->hung_up_when);
}

struct error *ipc_connect(struct ipc_client *client, int *connection)
{
    /* A command left with a stopped process would run whenever it continues, for nobody. */
    if (ipc_is_stopped(client))
        return ipc_timed_out(client);
    if (client->listener) {
        if (ipc_listener_take(client, connection))
            return NULL;
        return has_died(client) ? ipc_hung_up(client, "before it could be asked") : AGAIN;
    }

    return ipc_connect_directly(client, connection);
}

/* The full backlog of a runtime's own socket cannot be polled for. */
int ipc_connect_fd(const struct ipc_client *client)
{
    return client->listener ? ipc_listener_fd(client->listener) : -1;
}

/* One that we cannot see is taken to have. */
static bool has_worked(struct ipc_client *client)
{
    return !client->process.pid || (process_refresh(&client->process) &&
                                    TAKE_AND_RESET(client->seen_ticks, client->process.cpu_ticks) !=
                                        client->process.cpu_ticks);
}

struct error *ipc_check_silence(struct ipc_client *client, enum ipc_timeout_kind kind,
                                int64_t *heard_at)
{
    int64_t silence = clock_monotonic() - *heard_at;

    if (kind == IPC_WHILE_WORKING && !client->is_timeout_strict &&
        silence >= MIN(IPC_CHECK_INTERVAL, client->timeout) && has_worked(client))
        *heard_at += silence;
    else if (silence >= client->timeout)
        return ipc_timed_out(client);
    return NULL;
}
