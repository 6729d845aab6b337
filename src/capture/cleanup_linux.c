#include "capture/cleanup.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor_message.h"
#include "base/poll_linux.h"
#include "base/thread.h"

#define CHECK_INTERVAL (100 * MILLISECOND)

enum {
    ANSWER_TIMEOUT_MS = 5000,
    PARTING_TIMEOUT_MS = 1000,
};

/* The helper is a fork of ours, so pointers to functions hold in it. */
struct message {
    enum verb {
        SET,
        FIND_FDS,
        HAND_OVER,
        CANCEL
    } verb;
    uint32_t id;
    struct cleanup_order order;
};

/* What is sent of it is the message, and as much of the data as is used. */
struct task {
    struct message message;
    _Alignas(max_align_t) char data[CLEANUP_DATA_SIZE];
    LIST_ENTRY(task) link;
};

LIST_HEAD(task_list, task);

/* Threads that perform a task share it, so the helper can wait for them all. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned count;
} performing = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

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

static void task_destroy(struct task *task)
{
    for (size_t i = 0; i < CLEANUP_FDS; i++)
        close_fd(&task->message.order.fds[i]);
    free(task);
}

static void count_performing(int change)
{
    pthread_mutex_lock(&performing.lock);
    performing.count += change;
    pthread_cond_signal(&performing.changed);
    pthread_mutex_unlock(&performing.lock);
}

static void *perform(void *argument)
{
    struct task *task = argument;

    task->message.order.perform(&task->message.order);
    task_destroy(task);
    count_performing(-1);
    return NULL;
}

/* One task may wait for a runtime that is itself waiting for another task. */
static void start_performing(struct task *task)
{
    pthread_t thread;

    LIST_REMOVE(task, link);
    count_performing(1);
    if (thread_start(&thread, perform, task) == 0)
        pthread_detach(thread);
    else
        perform(task);
}

/* NULL once the lifeline has closed. */
static struct task *receive(int lifeline)
{
    CLEANUP(free_pointer) struct task *task = malloc(sizeof(*task));
    struct descriptor_message received;

    descriptor_message_init(&received, task, offsetof(struct task, link), NULL, CLEANUP_FDS);
    if (!task || recvmsg(lifeline, &received.header, MSG_CMSG_CLOEXEC) <= 0)
        return NULL;
    task->message.order.data = task->data;
    memset(task->message.order.fds, -1, sizeof(task->message.order.fds));
    descriptor_message_take(&received, task->message.order.fds);
    return TAKE(task);
}

static void obey(struct task_list *tasks, struct task *new, int lifeline)
{
    enum verb verb = new->message.verb;
    struct task *known = LIST_FIRST(tasks);

    while (known && known->message.id != new->message.id)
        known = LIST_NEXT(known, link);
    if (known && verb == FIND_FDS) {
        send(lifeline, &known->message, sizeof(known->message), MSG_NOSIGNAL);
    } else if (known && verb == HAND_OVER) {
        start_performing(known);
    } else if (known) {
        LIST_REMOVE(known, link);
        task_destroy(known);
    }
    if (verb == SET)
        LIST_INSERT_HEAD(tasks, new, link);
    else
        task_destroy(new);
}

static void serve(struct task_list *tasks, int lifeline)
{
    for (int64_t check_at = 0;;) {
        struct task *task;

        if (poll(&(struct pollfd){lifeline, POLLIN}, 1, CHECK_INTERVAL / MILLISECOND) > 0) {
            if (!(task = receive(lifeline)))
                return;
            obey(tasks, task, lifeline);
        } else if (clock_monotonic() >= check_at) {
            check_at = deadline_after(CHECK_INTERVAL);
            LIST_FOREACH (task, tasks, link) {
                if (task->message.order.check)
                    task->message.order.check(&task->message.order);
            }
        }
    }
}

static _Noreturn void be_helper(int lifeline)
{
    struct task_list tasks = {0};

    /* It does not bear our name, which `pkill -9 clrlens` would match. */
    prctl(PR_SET_NAME, "cleanup-helper");
    close_all_but(&lifeline, 1);
    serve(&tasks, lifeline);
    while (!LIST_EMPTY(&tasks))
        start_performing(LIST_FIRST(&tasks));
    pthread_mutex_lock(&performing.lock);
    while (performing.count > 0)
        pthread_cond_wait(&performing.changed, &performing.lock);
    _exit(EXIT_SUCCESS);
}

struct error *cleanup_init(struct cleanup *cleanup)
{
    sigset_t all, before;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_os(errno, "cannot create a pair of sockets");
    CLEANUP(close_fd) int ours = ends[0], theirs = ends[1];
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        be_helper(theirs);
    int errnum = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (pid < 0)
        return error_os(errnum, "cannot start a process");
    /* Out of reach of a SIGKILL to the whole job. */
    setpgid(pid, pid);
    *cleanup = (struct cleanup){.pid = pid, .lifeline = TAKE_FD(ours)};
    return NULL;
}

static void *reap(void *pid)
{
    TEMP_FAILURE_RETRY(waitpid((pid_t)(intptr_t)pid, NULL, 0));
    return NULL;
}

/* A program that embeds us lives on, and may have forked children who share the lifeline. */
void cleanup_deinit(struct cleanup *cleanup)
{
    void *pid = (void *)(intptr_t)TAKE_AND_RESET(cleanup->pid, 0);
    pthread_t reaper;

    if (!pid)
        return;
    shutdown(cleanup->lifeline, SHUT_WR);
    /* If clrlens is the first process of a container, the helper does not outlive it. */
    if (poll_within(cleanup->lifeline, POLLRDHUP, PARTING_TIMEOUT_MS))
        reap(pid);
    else if (thread_start(&reaper, reap, pid) == 0)
        pthread_detach(reaper);
    close_fd(&cleanup->lifeline);
}

/* Returns 0, or an errno. */
static int tell(const struct cleanup_task *task, enum verb verb, const struct cleanup_order *order)
{
    struct task copy = {{verb, task->id, *order}};
    struct descriptor_message sent;

    assert(order->fd_count <= CLEANUP_FDS && order->size <= CLEANUP_DATA_SIZE);
    if (order->size > 0)
        memcpy(copy.data, order->data, order->size);
    descriptor_message_init(&sent, &copy, offsetof(struct task, data) + order->size, order->fds,
                            order->fd_count);
    if (TEMP_FAILURE_RETRY(sendmsg(task->cleanup->lifeline, &sent.header, MSG_NOSIGNAL)) < 0)
        return errno;
    return 0;
}

static struct error *lost_helper(int errnum)
{
    return error_new("cannot reach the process that cleans up after clrlens: %s", strerror(errnum));
}

struct error *cleanup_set(struct cleanup *cleanup, struct cleanup_task *task,
                          const struct cleanup_order *order)
{
    assert(cleanup->pid);
    if (!task->cleanup)
        *task = (struct cleanup_task){cleanup, ++cleanup->last_id};
    int errnum = tell(task, SET, order);
    return errnum ? lost_helper(errnum) : NULL;
}

struct error *cleanup_find_fd(const struct cleanup_task *task, size_t index, int *fd)
{
    int lifeline = task->cleanup->lifeline;
    int errnum = tell(task, FIND_FDS, &(struct cleanup_order){0});
    struct message known = {0};

    /* An answer to an earlier question may have come too late. */
    while (!errnum && known.id != task->id) {
        if (!poll_within(lifeline, POLLIN, ANSWER_TIMEOUT_MS) ||
            read(lifeline, &known, sizeof(known)) <= 0)
            errnum = ETIMEDOUT;
    }
    *fd = known.order.fds[index];
    return errnum ? lost_helper(errnum) : NULL;
}

static void end_task(struct cleanup_task *task, enum verb verb)
{
    if (task->cleanup)
        tell(task, verb, &(struct cleanup_order){0});
    *task = (struct cleanup_task){0};
}

void cleanup_hand_over(struct cleanup_task *task)
{
    end_task(task, HAND_OVER);
}

void cleanup_cancel(struct cleanup_task *task)
{
    end_task(task, CANCEL);
}
