#include "capture/agent/startup.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "capture/agent/load.h"
#include "capture/ipc/commands.h"
#include "capture/ipc/unix_socket.h"

/* The runtime loads its profilers within milliseconds, and does not say if it could not. */
#define LOADING_TIMEOUT (10 * SECOND)

static struct error *listen_for_agent(struct agent_startup *startup, pid_t inner_pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, AGENT_LAUNCH_SOCKET, inner_pid);
    startup->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    startup->is_listening = true;
    if (startup->listener < 0 ||
        bind(startup->listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(startup->listener, SOMAXCONN) != 0)
        return error_os(errno, "cannot listen for the agent");
    return NULL;
}

struct error *agent_startup_offer(struct agent_startup *startup, struct ipc_client *client)
{
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    TRY(agent_check_runtime(client, &environment));
    if (client->process.uid != geteuid() || client->process.inner_pid != client->process.pid)
        return error_new("%s runs as another user, or in a container", client->label);

    /* If we die, the file's path must not pass to a stranger while the runtime may yet open it. */
    TRY(placement_in_memory(&startup->placement, NO_CONNECTION));
    TRY(listen_for_agent(startup, client->process.inner_pid));
    return ipc_startup_profiler(
        client,
        &(struct profiler_request){{AGENT_CLASS_ID}, buffer_string(&startup->placement.path)});
}

struct error *agent_startup_accept(struct agent_startup *startup, struct ipc_client *client,
                                   const struct agent_request *request, int *channel)
{
    for (int64_t deadline = deadline_after(LOADING_TIMEOUT); clock_monotonic() < deadline;) {
        bool ready;
        TRY(observer_wait(client->observer, startup->listener, POLLIN, deadline, &ready));

        CLEANUP(close_fd)
        int connection = accept4(startup->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        /* Anybody may connect to an abstract name. */
        if (connection < 0 || unix_peer(connection) != client->process.pid)
            continue;
        if (send(connection, request, sizeof(*request), MSG_NOSIGNAL) != sizeof(*request))
            return ipc_hung_up(client, "as the agent started");
        *channel = TAKE_FD(connection);
        return NULL;
    }
    return error_new("%s did not load the agent at its start", client->label);
}

void agent_startup_deinit(struct agent_startup *startup)
{
    if (TAKE_AND_RESET(startup->is_listening, false))
        close_fd(&startup->listener);
    placement_deinit(&startup->placement);
}
