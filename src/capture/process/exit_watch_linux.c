#include "capture/process/exit_watch.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/units.h"

/* PIDFD_GET_INFO, which from Linux 6.15 on has the status even after the parent has taken it. */
struct pidfd_report {
    uint64_t wanted;
    uint32_t identities[13];
    int32_t status;
};

#define GET_PIDFD_REPORT _IOWR(0xff, 11, struct pidfd_report)

enum {
    REPORT_HAS_STATUS = 1 << 3,
    UNKNOWN_STATUS = -1
};

void exit_watch_init(struct exit_watch *watch, const struct process *process)
{
    CLEANUP(close_fd) int root = process_open_root(process->pid);

    *watch = (struct exit_watch){*process, -1, .may_see_status = root >= 0};
    if (!process->pid)
        return;
    watch->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    memory_gauge_init(&watch->gauge, process->pid);
    watch->kills_before = memory_gauge_count_kills(&watch->gauge);
}

void exit_watch_deinit(struct exit_watch *watch)
{
    if (TAKE_AND_RESET(watch->process.pid, 0))
        close_fd(&watch->pidfd);
    memory_gauge_deinit(&watch->gauge);
}

/* As wait() gives it. */
static bool find_status(const struct exit_watch *watch, int *status)
{
    struct pidfd_report report = {.wanted = REPORT_HAS_STATUS};
    struct process now;
    CLEANUP(error_cleanup) struct error *gone = process_read_any(watch->process.pid, &now);

    if (!gone && now.start_ticks == watch->process.start_ticks) {
        *status = watch->may_see_status ? now.exit_status : UNKNOWN_STATUS;
        return now.is_exiting;
    }
    bool is_known =
        ioctl(watch->pidfd, GET_PIDFD_REPORT, &report) == 0 && report.wanted & REPORT_HAS_STATUS;
    *status = is_known ? report.status : UNKNOWN_STATUS;
    return true;
}

static bool describe_oom_kill(const struct exit_watch *watch, int status, struct process_end *end)
{
    const struct oom_kills *before = &watch->kills_before;
    struct oom_kills now = memory_gauge_count_kills(&watch->gauge);
    struct memory_room room = memory_gauge_read(&watch->gauge);

    /* A container's cgroup goes with it, and the machine counts other victims too. */
    bool has_cgroup = now.in_cgroup >= 0 && before->in_cgroup >= 0;
    if (has_cgroup ? now.in_cgroup == before->in_cgroup : now.on_machine == before->on_machine)
        return false;
    int length = snprintf(end->how, sizeof(end->how), "was %skilled by the OOM killer",
                          has_cgroup && status != UNKNOWN_STATUS ? "" : "probably ");
    if (room.cgroup_limit)
        snprintf(end->how + length, sizeof(end->how) - (size_t)length,
                 ", under its cgroup's limit of %s", human_bytes(room.cgroup_limit).text);
    return true;
}

static void describe_status(int status, struct process_end *end)
{
    if (status == UNKNOWN_STATUS)
        snprintf(end->how, sizeof(end->how), "has ended");
    else if (WIFEXITED(status))
        snprintf(end->how, sizeof(end->how), "exited with code %d", WEXITSTATUS(status));
    else if (sigabbrev_np(WTERMSIG(status)))
        snprintf(end->how, sizeof(end->how), "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(end->how, sizeof(end->how), "was killed by signal %d", WTERMSIG(status));
}

bool exit_watch_check(const struct exit_watch *watch, struct process_end *end)
{
    int status;

    if (!watch->process.pid || !find_status(watch, &status))
        return false;
    end->is_oom_kill =
        (status == UNKNOWN_STATUS || status == SIGKILL) && describe_oom_kill(watch, status, end);
    if (!end->is_oom_kill)
        describe_status(status, end);
    end->is_known = end->is_oom_kill || status != UNKNOWN_STATUS;
    end->signal = status != UNKNOWN_STATUS && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end->is_failure = end->is_oom_kill || status > 0;
    return true;
}
