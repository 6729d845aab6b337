#include "capture/launch/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/match.h"
#include "base/poll_linux.h"
#include "capture/launch/supervisor.h"

enum {
    SIGNAL_EXIT_BASE = 128,
    PARTING_TIMEOUT_MS = 5000,
};

static struct error *start_supervisor(struct launch *launch, const struct launch_request *request,
                                      const struct launch_port *port)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_os(errno, "cannot create a pair of sockets");
    CLEANUP(close_fd) int ours = ends[0];
    CLEANUP(close_fd) int theirs = ends[1];
    pid_t supervisor = fork();
    if (supervisor < 0)
        return error_os(errno, "cannot start a process");
    if (supervisor == 0)
        supervisor_run(request, port, theirs);
    launch->supervisor = supervisor;
    launch->lifeline = TAKE_FD(ours);
    ipc_listener_restrict(launch->listener, supervisor);
    return NULL;
}

static void update(struct watcher *watcher)
{
    struct launch *launch = CONTAINER_OF(watcher, struct launch, watcher);
    struct supervisor_report report;
    ssize_t size;

    while ((size = recv(launch->lifeline, &report, sizeof(report), MSG_DONTWAIT)) > 0) {
        if (report.kind == SUPERVISOR_DESERTED) {
            launch->is_deserted = true;
            continue;
        }
        launch->has_exited = true;
        launch->exit_code = WIFSIGNALED(report.value) ? SIGNAL_EXIT_BASE + WTERMSIG(report.value)
                                                      : WEXITSTATUS(report.value);
    }
    /* Without its supervisor nothing more can be learnt of the command, or waited for. */
    if (size == 0 || errno != EAGAIN)
        launch->has_exited = launch->is_deserted = true;
    else
        watcher_start(watcher, launch->loop, launch->lifeline, POLLIN, NO_DEADLINE);
}

struct error *launch_init(struct launch *launch, const struct launch_request *request,
                          const struct ipc_listener_options *options)
{
    struct launch_port port;
    struct supervisor_report started;

    *launch =
        (struct launch){request->command[0], .watcher = {update}, .loop = options->client.loop};
    TRY(check_proc());
    TRY(launch_port_create(&port));
    struct error *error = launch_port_listen(&port, options, &launch->listener)
                              ?: start_supervisor(launch, request, &port);
    if (error) {
        launch_port_remove(&port);
        return error;
    }
    if (TEMP_FAILURE_RETRY(read(launch->lifeline, &started, sizeof(started))) <= 0)
        return error_new("cannot run %s: the process that was to start it died", launch->name);
    launch->has_started = started.value == 0;
    if (launch->has_started)
        update(&launch->watcher);
    if (started.value && ends_with(launch->name, ".dll"))
        return error_hint(error_os(started.value, "cannot run %s", launch->name),
                          "An assembly needs its host: -- dotnet %s", launch->name);
    return started.value ? error_os(started.value, "cannot run %s", launch->name) : NULL;
}

void launch_deinit(struct launch *launch)
{
    ipc_listener_cleanup(&launch->listener);
    watcher_stop(&launch->watcher);
    if (!launch->supervisor)
        return;

    /* The supervisor hangs up once it has cleaned up, or has seen that it must stay. */
    shutdown(launch->lifeline, SHUT_WR);
    poll_within(launch->lifeline, POLLRDHUP, PARTING_TIMEOUT_MS);
    close_fd(&launch->lifeline);
    waitpid(TAKE_AND_RESET(launch->supervisor, 0), NULL, WNOHANG);
}

void launch_stop(struct launch *launch)
{
    update(&launch->watcher);
    if (launch->has_exited)
        return;
    launch->was_signalled = true;
    send(launch->lifeline, &(int){SIGTERM}, sizeof(int), MSG_NOSIGNAL);
}

bool launch_supervise_if_asked(char **words)
{
    (void)words;
    return false;
}
