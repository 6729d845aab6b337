#include "capture/launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "capture/cleanup.h"

#define PORTS_VARIABLE "DOTNET_DiagnosticPorts"

enum {
    LIFELINE = 3 /* the only inherited descriptor that the supervisor holds on to */
};

struct supervisor {
    pid_t command; /* 0 once it has exited */
    bool signals_group;
    bool is_deserted;
};

static void report(int lifeline, struct supervisor_report message)
{
    send(lifeline, &message, sizeof(message), MSG_NOSIGNAL);
}

static bool silence_standard_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);

    return null >= 0 && dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
           dup2(null, STDERR_FILENO) >= 0;
}

static bool set_environment(const struct launch_request *request, const char *port)
{
    const char *others = getenv(PORTS_VARIABLE) ?: "";
    CLEANUP(buffer_deinit) struct buffer ports = {0};

    for (char *const *variable = request->environment; variable && *variable; variable++) {
        if (putenv(*variable) != 0)
            return false;
    }
    buffer_printf(&ports, "%s%s%s", others, *others ? ";" : "", port);
    return !ports.failed && setenv(PORTS_VARIABLE, buffer_string(&ports), true) == 0;
}

/* Returns only if it fails, with errno set. */
static void become_command(const struct launch_request *request, const char *port)
{
    sigset_t none;

    /* What clrlens ignores would stay ignored. What it catches, exec resets. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    if (request->io != LAUNCH_IO_SHARED)
        setsid();
    if (request->io == LAUNCH_IO_HIDDEN && !silence_standard_streams())
        return;
    if (request->keeps_off_stdout && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return;
    if (set_environment(request, port))
        execvp(request->command[0], request->command);
}

/* Returns 0, or an errno. */
static int start_command(struct supervisor *supervisor, const struct launch_request *request,
                         const char *port)
{
    int failure[2];
    int errnum = 0;

    if (pipe2(failure, O_CLOEXEC) < 0)
        return errno;
    pid_t pid = fork();
    if (pid == 0) {
        become_command(request, port);
        errnum = errno;
        _exit(write(failure[1], &errnum, sizeof(errnum)) < 0);
    }
    if (pid < 0)
        errnum = errno;
    close(failure[1]);
    if (pid > 0 && read(failure[0], &errnum, sizeof(errnum)) == 0)
        supervisor->command = pid;
    close(failure[0]);
    return errnum;
}

static void let_go_of_descriptors(int lifeline)
{
    static const int kept[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, LIFELINE};

    dup2(lifeline, LIFELINE);
    silence_standard_streams();
    close_all_but(kept, ARRAY_SIZE(kept));
}

static void reap(struct supervisor *supervisor)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == supervisor->command) {
            supervisor->command = 0;
            report(LIFELINE, (struct supervisor_report){SUPERVISOR_EXITED, status});
        }
    }
    if (pid < 0 && !TAKE_AND_RESET(supervisor->is_deserted, true))
        report(LIFELINE, (struct supervisor_report){SUPERVISOR_DESERTED});
}

/* Only the parent can signal the command with no risk that its pid has passed to another. */
static void serve_clrlens(struct supervisor *supervisor)
{
    sigset_t children;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    CLEANUP(close_fd) int deaths = signalfd(-1, &children, SFD_NONBLOCK);
    for (;;) {
        struct pollfd watched[] = {{LIFELINE, POLLIN}, {deaths, POLLIN}};
        struct signalfd_siginfo death;
        int signal_number;

        reap(supervisor);
        poll(watched, ARRAY_SIZE(watched), -1);
        if (read(deaths, &death, sizeof(death)) > 0 || !watched[0].revents)
            continue;
        if (read(LIFELINE, &signal_number, sizeof(signal_number)) <= 0)
            return;
        if (supervisor->command)
            kill(supervisor->signals_group ? -supervisor->command : supervisor->command,
                 signal_number);
    }
}

static struct error *resume_descendants(struct supervisor *supervisor,
                                        const struct launch_port *port)
{
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(ipc_listener_cleanup) struct ipc_listener *listener = NULL;

    shutdown(LIFELINE, SHUT_WR);
    unlink(port->path);
    TRY(launch_port_listen(port, &(struct ipc_listener_options){{&loop}}, &listener));
    ipc_listener_restrict(listener, getpid());
    while (!supervisor->is_deserted) {
        TRY(loop_turn(&loop, NO_DEADLINE));
        reap(supervisor);
    }
    return NULL;
}

void supervisor_run(const struct launch_request *request, const struct launch_port *port,
                    int lifeline)
{
    struct supervisor supervisor = {.signals_group = request->io != LAUNCH_IO_SHARED};
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    /* If `pkill -9 clrlens` matched it, each later runtime would wait at the port for ever. */
    prctl(PR_SET_NAME, "launch-helper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int errnum = start_command(&supervisor, request, port->path);
    setsid();
    let_go_of_descriptors(lifeline);
    report(LIFELINE, (struct supervisor_report){SUPERVISOR_STARTED, errnum});
    serve_clrlens(&supervisor);
    if (!supervisor.is_deserted)
        error_destroy(resume_descendants(&supervisor, port));
    launch_port_remove(port);
    _exit(EXIT_SUCCESS);
}
