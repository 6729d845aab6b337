#include "capture/launch/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "capture/launch/supervisor.h"

#define PARTING_TIMEOUT (5 * SECOND)

enum {
    SIGNAL_EXIT_BASE = 128,
    MAX_ANCESTORS = 1024
};

static struct error *start_supervisor(struct launch *launch, const struct launch_request *request,
                                      const struct launch_port *port)
{
    int ends[2];

    TRY(launch_port_listen(port, &launch->listener));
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
    return NULL;
}

struct error *launch_init(struct launch *launch, const struct launch_request *request)
{
    struct launch_port port;
    struct supervisor_report started;

    *launch = (struct launch){.name = request->command[0]};
    TRY(check_proc());
    TRY(launch_port_create(&port));
    struct error *error = start_supervisor(launch, request, &port);
    if (error) {
        launch_port_remove(&port);
        return error;
    }
    if (TEMP_FAILURE_RETRY(read(launch->lifeline, &started, sizeof(started))) <= 0)
        return error_new("cannot run %s: the process that was to start it died", launch->name);
    launch->has_started = started.value == 0;
    if (started.value && ends_with(launch->name, ".dll"))
        return error_hint(error_os(started.value, "cannot run %s", launch->name),
                          "An assembly needs its host: -- dotnet %s", launch->name);
    return started.value ? error_os(started.value, "cannot run %s", launch->name) : NULL;
}

void launch_deinit(struct launch *launch)
{
    bool ready;

    ipc_listener_cleanup(&launch->listener);
    if (!launch->supervisor)
        return;

    /* The supervisor hangs up once it has cleaned up, or has seen that it must stay. */
    shutdown(launch->lifeline, SHUT_WR);
    error_destroy(
        observer_wait(NULL, launch->lifeline, POLLRDHUP, deadline_after(PARTING_TIMEOUT), &ready));
    close_fd(&launch->lifeline);
    waitpid(TAKE_AND_RESET(launch->supervisor, 0), NULL, WNOHANG);
}

void launch_update(struct launch *launch)
{
    struct supervisor_report report;

    if (!launch->supervisor || launch->is_deserted)
        return;
    while (recv(launch->lifeline, &report, sizeof(report), MSG_DONTWAIT) > 0) {
        if (report.kind == SUPERVISOR_DESERTED) {
            launch->is_deserted = true;
            continue;
        }
        launch->has_exited = true;
        launch->exit_code = WIFSIGNALED(report.value) ? SIGNAL_EXIT_BASE + WTERMSIG(report.value)
                                                      : WEXITSTATUS(report.value);
    }
    /* Without its supervisor nothing more can be learnt of the command, or waited for. */
    if (waitpid(launch->supervisor, NULL, WNOHANG) > 0)
        launch->has_exited = launch->is_deserted = true;
}

void launch_signal(struct launch *launch, int signal_number)
{
    launch_update(launch);
    if (launch->has_exited)
        return;
    launch->was_signalled = true;
    send(launch->lifeline, &signal_number, sizeof(signal_number), MSG_NOSIGNAL);
}

bool launch_owns(const struct launch *launch, const struct process *process)
{
    struct process ancestor = *process;

    for (unsigned steps = 0; steps < MAX_ANCESTORS && ancestor.parent > 1; steps++) {
        if (ancestor.parent == launch->supervisor)
            return true;
        CLEANUP(error_cleanup) struct error *gone = process_read(ancestor.parent, &ancestor);

        /* Its orphans have a new parent by now, so the way up is a different one. */
        if (gone) {
            ancestor = *process;
            process_refresh(&ancestor);
        }
    }
    return false;
}
