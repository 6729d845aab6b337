#include "snapshot.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "snapshot_copy.h"

enum {
    WATCH_INTERVAL_MS = 2,
    /* The process stays suspended for this. It usually takes three. */
    LONGEST_COPYING_MS = 2000,
};

struct snapshot {
    struct agent *agent;
    int socket; /* to clrlens */
    void (*while_suspended)(struct agent *agent);
    struct snapshot_limit limit;
    pid_t copy;
    int copy_link; /* each side sees it close if the other ends */
};

static bool take_limit(struct snapshot *snapshot)
{
    struct snapshot_limit limit;

    if (recv(snapshot->socket, &limit, sizeof(limit), MSG_DONTWAIT) != sizeof(limit))
        return false;
    limit.was_read |= snapshot->limit.was_read;
    snapshot->limit = limit;
    return true;
}

static void send_report(const struct snapshot *snapshot, struct snapshot_report report)
{
    send(snapshot->socket, &report, sizeof(report), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* It fails while a collection has the runtime suspended, and some programs do little else. */
static hresult suspend(struct agent *agent, int64_t *since)
{
    for (;;) {
        *since = clock_monotonic();
        hresult result = runtime_suspend(agent->runtime);
        if (result != RESULT_SUSPENSION_IN_PROGRESS || !agent_is_wanted(agent))
            return result;
        syscall(SYS_ppoll, NULL, 0L, &(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL, 0L);
    }
}

/* A bare clone runs no atfork handlers, and with no exit signal the process never hears of it. */
static int fork_copy(struct snapshot *snapshot)
{
    int link[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) != 0)
        return errno;
    snapshot->copy_link = link[0];
    snapshot->copy = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (snapshot->copy == 0)
        snapshot_copy_run(link[1], snapshot->agent->passed_fds[SNAPSHOT_COPY_SOCKET]);
    int errnum = errno;
    close(link[1]);
    if (snapshot->copy < 0)
        return errnum;

    if (poll(&(struct pollfd){link[0], POLLIN}, 1, LONGEST_COPYING_MS) <= 0)
        return ETIMEDOUT;
    return read(link[0], &(char){0}, 1) == 1 ? 0 : ECHILD;
}

static struct snapshot_report take(struct snapshot *snapshot)
{
    int64_t since;
    hresult result = suspend(snapshot->agent, &since);

    if (has_failed(result))
        return (struct snapshot_report){SNAPSHOT_NOT_SUSPENDED, result};
    int errnum = fork_copy(snapshot);
    if (snapshot->while_suspended)
        snapshot->while_suspended(snapshot->agent);
    runtime_resume(snapshot->agent->runtime);
    return (struct snapshot_report){errnum ? SNAPSHOT_NOT_FORKED : SNAPSHOT_TAKEN, (uint32_t)errnum,
                                    clock_monotonic() - since};
}

static bool is_over_limit(const struct snapshot *snapshot)
{
    struct rusage usage;

    return syscall(SYS_getrusage, RUSAGE_SELF, &usage) != 0 ||
           (uint64_t)usage.ru_minflt > snapshot->limit.page_faults;
}

/* False once clrlens has closed the socket or is gone, or the process is exiting. */
static bool take_limits(struct snapshot *snapshot)
{
    struct pollfd socket = {snapshot->socket, POLLIN};

    poll(&socket, 1, WATCH_INTERVAL_MS);
    while (take_limit(snapshot))
        continue;
    return !(socket.revents & ~POLLIN) && agent_is_wanted(snapshot->agent);
}

/* Returns when the copy has ended, is no longer wanted, or is no longer safe. */
static void keep_watch(struct snapshot *snapshot)
{
    while (take_limits(snapshot) &&
           poll(&(struct pollfd){snapshot->copy_link, POLLIN}, 1, 0) <= 0) {
        if (is_over_limit(snapshot)) {
            send_report(snapshot, (struct snapshot_report){SNAPSHOT_OVER_LIMIT});
            return;
        }
    }
}

/* Nobody else waits for a child without an exit signal, so its pid is still its own. */
static void end_copy(struct snapshot *snapshot)
{
    if (snapshot->copy > 0) {
        syscall(SYS_kill, snapshot->copy, SIGKILL);
        syscall(SYS_wait4, snapshot->copy, NULL, __WALL, NULL);
    }
    close_fd(&snapshot->copy_link);
}

bool snapshot_serve(struct agent *agent, void (*while_suspended)(struct agent *agent))
{
    const uint64_t all_signals = UINT64_MAX;
    CLEANUP(close_fd) int socket = TAKE_FD(agent->passed_fds[SNAPSHOT_AGENT_SOCKET]);
    struct snapshot snapshot = {agent, socket, while_suspended, .copy_link = -1};

    if (!take_limit(&snapshot))
        return false;
    /* The copy inherits the runtime's handlers, and must never run one. */
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, NULL, sizeof(all_signals));
    struct snapshot_report report = take(&snapshot);
    close_fd(&agent->passed_fds[SNAPSHOT_COPY_SOCKET]);
    send_report(&snapshot, report);
    if (report.state == SNAPSHOT_TAKEN)
        keep_watch(&snapshot);
    end_copy(&snapshot);

    /* clrlens may already have all that it needs, and is in no state to receive a walk yet. */
    while (take_limits(&snapshot))
        continue;
    return snapshot.limit.was_read;
}

static hresult run(struct agent *agent)
{
    snapshot_serve(agent, NULL);
    return RESULT_OK;
}

/* It starts no session. */
static void deliver(struct agent *agent, const struct delivered_event *event)
{
    (void)agent, (void)event;
}

const struct job snapshot_job = {.run = run, .deliver = deliver};
