#include "capture/agent/janitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Above all, it must not keep open a pipe whose reader waits for clrlens to end. */
static void close_all_but(int first, int second, int third)
{
    int highest = MAX(first, MAX(second, third));
    long limit = highest + 1;

    if (syscall(SYS_close_range, highest + 1, ~0U, 0) < 0)
        limit = sysconf(_SC_OPEN_MAX);
    for (int fd = 0; fd < limit; fd++) {
        if (fd != first && fd != second && fd != third)
            close(fd);
    }
}

/* Only system calls from here on: clrlens may have had other threads. */
static _Noreturn void keep_watch(int lifeline, int connection, int kept, const char *name)
{
    prctl(PR_SET_NAME, "clrlens-janitor");
    close_all_but(lifeline, connection, kept);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, -1));

    /* The runtime, or the agent, reads the end of this and hangs up. */
    shutdown(connection, SHUT_WR);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = connection, .events = POLLRDHUP}, 1, -1));
    if (name)
        unlinkat(kept, name, 0);
    _exit(0);
}

struct error *janitor_start(struct janitor *janitor, int connection, int kept, const char *name)
{
    sigset_t all;
    sigset_t before;
    int lifeline[2];

    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return error_os(errno, "cannot create a pipe");
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        keep_watch(lifeline[0], connection, kept, name);
    int errnum = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    close(lifeline[0]);
    if (pid < 0) {
        close(lifeline[1]);
        return error_os(errnum, "cannot start a process");
    }
    /* Out of reach of a SIGKILL to the whole job. */
    setpgid(pid, pid);
    *janitor = (struct janitor){.pid = pid, .lifeline = lifeline[1]};
    return NULL;
}

void janitor_dismiss(struct janitor *janitor)
{
    if (janitor->pid > 0) {
        kill(janitor->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(janitor->pid, NULL, 0));
    }
    janitor_hand_over(janitor);
}

void janitor_hand_over(struct janitor *janitor)
{
    if (janitor->pid > 0)
        close(janitor->lifeline);
    *janitor = (struct janitor){0};
}
