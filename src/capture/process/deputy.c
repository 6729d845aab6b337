#include "capture/process/deputy.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/thread.h"

void close_all_but(const int *kept, size_t count)
{
    long limit = 0;

    for (size_t i = 0; i < count; i++)
        limit = MAX(limit, kept[i] + 1);
    if (syscall(SYS_close_range, limit, ~0U, 0) < 0)
        limit = sysconf(_SC_OPEN_MAX);
    for (int fd = 0; fd < limit; fd++) {
        bool is_kept = false;
        for (size_t i = 0; i < count; i++)
            is_kept |= kept[i] == fd;
        if (!is_kept)
            close(fd);
    }
}

static _Noreturn void keep_watch(int lifeline, const struct duty *duty)
{
    const int kept[] = {lifeline, duty->kept[0], duty->kept[1]};

    prctl(PR_SET_NAME, duty->name);
    close_all_but(kept, ARRAY_SIZE(kept));
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, -1));
    duty->perform(duty);
    _exit(EXIT_SUCCESS);
}

struct error *deputy_start(struct deputy *deputy, const struct duty *duty)
{
    sigset_t all;
    sigset_t before;
    int lifeline[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0)
        return error_os(errno, "cannot create a pair of sockets");
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        keep_watch(lifeline[0], duty);
    int errnum = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    close(lifeline[0]);
    if (pid < 0) {
        close(lifeline[1]);
        return error_os(errnum, "cannot start a process");
    }
    /* Out of reach of a SIGKILL to the whole job. */
    setpgid(pid, pid);
    *deputy = (struct deputy){.pid = pid, .lifeline = lifeline[1]};
    return NULL;
}

static void *reap(void *pid)
{
    TEMP_FAILURE_RETRY(waitpid((pid_t)(intptr_t)pid, NULL, 0));
    return NULL;
}

/* A program that embeds us lives on, and may have forked children who share the lifeline. */
void deputy_hand_over(struct deputy *deputy)
{
    pthread_t reaper;

    if (deputy->pid <= 0)
        return;
    shutdown(deputy->lifeline, SHUT_RDWR);
    close(deputy->lifeline);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (thread_start(&reaper, reap, (void *)(intptr_t)deputy->pid) == 0)
        pthread_detach(reaper);
    *deputy = (struct deputy){0};
}

void deputy_dismiss(struct deputy *deputy)
{
    if (deputy->pid <= 0)
        return;
    /* If such a program has reaped it, its pid may be a stranger's. */
    if (waitpid(deputy->pid, NULL, WNOHANG) == 0) {
        kill(deputy->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(deputy->pid, NULL, 0));
    }
    close(deputy->lifeline);
    *deputy = (struct deputy){0};
}
