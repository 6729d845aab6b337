#include "capture/snapshot/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/poll_linux.h"
#include "capture/process/lines.h"

enum {
    MOST_FILTERS = 32,
    TRIAL_TIMEOUT_MS = 5000
};

/* What the child writes as it gets on. */
enum stage {
    IS_FILTERED = 'F',
    HAS_SURVIVED = 'S'
};

/* The agent's and the copy's, besides those that any thread makes. Their failure does no harm. */
static const long other_calls[] = {SYS_close_range, SYS_getrusage, SYS_madvise, SYS_mremap,
                                   SYS_prctl,       SYS_recvmsg,   SYS_sendmsg, SYS_ppoll};

struct filters {
    size_t count;
    struct sock_fprog programs[MOST_FILTERS];
    struct sock_filter code[MOST_FILTERS][BPF_MAXINSNS];
};

/* The thread is stopped meanwhile. Should this process be killed, the kernel lets it go on. */
static bool copy_filters(pid_t thread, struct filters *filters)
{
    int status;
    long length = 0;

    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0 || waitpid(thread, &status, __WALL) < 0)
        return false;
    for (size_t i = 0; i < MOST_FILTERS && length >= 0; i++) {
        length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, i, filters->code[i]);
        filters->programs[i] = (struct sock_fprog){(unsigned short)length, filters->code[i]};
        filters->count = i;
    }
    bool has_all = length < 0 && errno == ENOENT;
    bool is_signal = status >> 16 == 0;
    ptrace(PTRACE_DETACH, thread, NULL, is_signal ? (long)WSTOPSIG(status) : 0L);
    return has_all;
}

static bool adopt_filters(pid_t thread)
{
    static struct filters filters;

    if (!copy_filters(thread, &filters) || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0)
        return false;
    for (size_t i = 0; i < filters.count; i++) {
        if (prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filters.programs[i]) != 0)
            return false;
    }
    return true;
}

static bool make_calls(void)
{
    int pair[2];

    for (size_t i = 0; i < ARRAY_SIZE(other_calls); i++)
        syscall(other_calls[i], -2L, -2L, -2L, -2L, -2L);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0)
        syscall(SYS_exit_group, 0);
    return child > 0 && syscall(SYS_kill, child, SIGKILL) == 0 &&
           syscall(SYS_wait4, child, NULL, __WALL, NULL) == child;
}

static _Noreturn void try_calls(pid_t thread_to_copy, int stages)
{
    prctl(PR_SET_DUMPABLE, 0L);
    signal(SIGSYS, SIG_DFL);
    if ((!thread_to_copy || adopt_filters(thread_to_copy)) &&
        write(stages, &(char){IS_FILTERED}, 1) == 1 && make_calls())
        _exit(write(stages, &(char){HAS_SURVIVED}, 1) != 1);
    _exit(EXIT_FAILURE);
}

/* The last stage that a child reaches, or 0. */
static char run_trial(pid_t thread_to_copy)
{
    int stages[2];
    char stage = 0;

    if (pipe2(stages, O_CLOEXEC) != 0)
        return 0;
    pid_t child = fork();
    if (child == 0)
        try_calls(thread_to_copy, stages[1]);
    close(stages[1]);
    while (poll_within(stages[0], POLLIN, TRIAL_TIMEOUT_MS) && read(stages[0], &stage, 1) == 1)
        continue;
    close(stages[0]);
    if (child > 0 && waitpid(child, NULL, WNOHANG) == 0 && kill(child, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return stage;
}

/* A container's runtime gives one filter to all that it starts there, and more can only be added.
 */
static bool has_our_filters(pid_t thread, const struct buffer *status)
{
    CLEANUP(buffer_deinit) struct buffer own_status = {0}, own_cgroup = {0}, cgroup = {0};
    CLEANUP(error_cleanup)
    struct error *unread = process_read_file(getpid(), "status", &own_status)
                               ?: process_read_file(getpid(), "cgroup", &own_cgroup)
                               ?: process_read_file(thread, "cgroup", &cgroup);
    uint64_t count = lines_number(status, "Seccomp_filters:");
    struct stat ours, theirs;

    return !unread && count > 0 && count == lines_number(&own_status, "Seccomp_filters:") &&
           strcmp(buffer_string(&own_cgroup), buffer_string(&cgroup)) == 0 &&
           stat("/proc/self/ns/mnt", &ours) == 0 &&
           stat(proc_path(thread, "ns/mnt").text, &theirs) == 0 && ours.st_ino == theirs.st_ino;
}

struct error *seccomp_check_fork(const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    /* Filters belong to threads, and the agent's inherit those of the diagnostics server. */
    pid_t thread = process_find_thread(process->pid, ".NET EventPipe") ?: process->pid;

    TRY(process_read_file(thread, "status", &status));
    if (lines_number(&status, "Seccomp:") == SECCOMP_MODE_DISABLED)
        return NULL;
    char stage = run_trial(has_our_filters(thread, &status) ? 0 : thread);
    if (stage == HAS_SURVIVED)
        return NULL;
    if (stage == IS_FILTERED)
        return error_refused("the seccomp filter of process %d does not allow a fork",
                             process->pid);
    return error_hint(
        error_refused("process %d has a seccomp filter, which might kill it for a fork",
                      process->pid),
        "clrlens can try that filter out when it runs in the same container, or as root on the "
        "host.");
}
