#include "capture/snapshot/stopped_memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "capture/snapshot/layout.h"

#define LONGEST_STOPPING (500 * MILLISECOND)
#define LONGEST_ABSENCE_SECONDS 5

struct tracee {
    pid_t tid;
    bool is_stopping;
    int signal; /* that it was about to be given, and must still be */
};

struct stopped_memory {
    struct memory memory;
    VEC(struct tracee) tracees;
    struct map seen; /* by tid */
    int file;
    sigset_t former_mask;
    timer_t waker; /* sends us a SIGCONT */
};

static struct stopped_memory *stopped_of(struct memory *memory)
{
    return CONTAINER_OF(memory, struct stopped_memory, memory);
}

/* A SIGSTOP of ours cannot be deferred, and would keep the process stopped. So it is undone. */
static void postpone_waking(const struct stopped_memory *stopped)
{
    timer_settime(stopped->waker, 0, &(struct itimerspec){.it_value = {LONGEST_ABSENCE_SECONDS}},
                  NULL);
}

/* The end of a thread is left for its parent to collect, which we may be ourselves. */
static void check_tracee(struct tracee *tracee)
{
    siginfo_t info = {0};

    if (waitid(P_PID, (id_t)tracee->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) ==
            0 &&
        !info.si_pid)
        return;
    tracee->is_stopping = false;
    if (info.si_code == CLD_TRAPPED && info.si_status >> 8 != PTRACE_EVENT_STOP)
        tracee->signal = info.si_status;
}

/* A thread that sleeps in the kernel may not stop. It runs no code of the process meanwhile. */
static void await_stops(struct stopped_memory *stopped)
{
    int64_t deadline = deadline_after(LONGEST_STOPPING);

    vec_for_each (tracee, &stopped->tracees) {
        while (tracee->is_stopping && (check_tracee(tracee), tracee->is_stopping) &&
               clock_monotonic() < deadline)
            nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL);
    }
}

/* Unlike a SIGSTOP, this stop is not seen by the parent, and does not outlast the tracer. */
static struct error *stop_thread(struct stopped_memory *stopped, pid_t pid, pid_t tid)
{
    TRY(map_put(&stopped->seen, (uint64_t)tid, true));
    TRY(vec_reserve(&stopped->tracees, stopped->tracees.count + 1));
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return tid != pid ? NULL
                          : error_hint(error_os(errno, "cannot stop process %d", pid),
                                       "That needs the right to trace it, as root has with "
                                       "CAP_SYS_PTRACE, and no debugger may be attached. 'clrlens "
                                       "record' samples its stacks without that right.");
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return vec_push(&stopped->tracees, (struct tracee){tid, true});
}

static struct error *stop_new_threads(struct stopped_memory *stopped, pid_t pid)
{
    CLEANUP(close_directory) DIR *threads = opendir(proc_path(pid, "task").text);

    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && !map_find(&stopped->seen, (uint64_t)tid))
            TRY(stop_thread(stopped, pid, tid));
    }
    await_stops(stopped);
    return NULL;
}

static struct error *read_registers(struct stopped_memory *stopped)
{
    vec_for_each (tracee, &stopped->tracees) {
        struct memory_thread thread = {layout_inner_tid(tracee->tid)};
        ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS,
               &(struct iovec){thread.registers, sizeof(thread.registers)});
        TRY(vec_push(&stopped->memory.threads, thread));
    }
    return NULL;
}

static struct error *read_process(struct memory *memory, uint64_t address, void *into, size_t size,
                                  size_t *got)
{
    postpone_waking(stopped_of(memory));
    return layout_read_process(memory, stopped_of(memory)->file, address, into, size, got);
}

static void destroy(struct memory *memory)
{
    struct stopped_memory *stopped = stopped_of(memory);

    vec_for_each (tracee, &stopped->tracees) {
        if (tracee->is_stopping)
            check_tracee(tracee);
        ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)tracee->signal);
    }
    timer_delete(stopped->waker);
    pthread_sigmask(SIG_SETMASK, &stopped->former_mask, NULL);
    vec_deinit(&stopped->tracees);
    map_deinit(&stopped->seen);
    close_fd(&stopped->file);
    free(stopped);
}

/* If the terminal suspended us now, the process would stay stopped with us. */
static void defer_suspension(sigset_t *former_mask)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    sigaddset(&signals, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &signals, former_mask);
}

struct error *stopped_memory_create(const struct process *process, struct observer *observer,
                                    struct memory **memory)
{
    static const struct memory_operations operations = {read_process, .destroy = destroy};
    CLEANUP(memory_cleanup) struct memory *made = NULL;
    struct stopped_memory *stopped;

    TRY_ALLOC(stopped = malloc(sizeof(*stopped)));
    *stopped = (struct stopped_memory){{&operations, .time_utc = clock_utc()}, .file = -1};
    struct sigevent waking = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    if (timer_create(CLOCK_MONOTONIC, &waking, &stopped->waker) < 0) {
        struct error *error = error_os(errno, "cannot make a timer");
        free(stopped);
        return error;
    }
    made = &stopped->memory;
    postpone_waking(stopped);
    defer_suspension(&stopped->former_mask);
    TRY(stop_thread(stopped, process->pid, process->pid));
    for (size_t known = 0; known < stopped->tracees.count;) {
        known = stopped->tracees.count;
        TRY(observer_check(observer));
        TRY(stop_new_threads(stopped, process->pid));
    }
    TRY(read_registers(stopped));

    CLEANUP(close_fd) int maps = open(proc_path(process->pid, "maps").text, O_RDONLY | O_CLOEXEC);
    stopped->file = open(proc_path(process->pid, "mem").text, O_RDONLY | O_CLOEXEC);
    if (maps < 0 || stopped->file < 0)
        return error_os(errno, "cannot read the memory of process %d", process->pid);
    TRY(layout_read(made, process, maps));
    *memory = TAKE(made);
    return NULL;
}
