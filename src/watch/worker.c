#include "watch/worker.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "capture/cleanup.h"

/* A child's socket closes a moment before it can be reaped, or long before if it runs a program. */
#define REAPING_INTERVAL (20 * MILLISECOND)

enum {
    MESSAGES_IN_A_TURN = 64
};

/* Children belong to the process, and so does the list of those that run. */
static LIST_HEAD(, worker) running;

/* In a child, whose observer stays where the program's signal handlers find it. */
static struct {
    notice_handler *handler;
    const char *label;
} logger;

static void log_with_label(struct observer *observer, enum notice_kind kind, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    if (kind == NOTICE_PROGRESS)
        return;
    buffer_printf(&line, "%s%s%s", logger.label ?: "", logger.label ? ": " : "", text);
    logger.handler(observer, kind, buffer_string(&line));
}

static struct error *run_task(const struct worker_task *task, int socket, struct observer *observer,
                              const sigset_t *signals)
{
    CLEANUP(vec_deinit) VEC(int) kept = {0};
    const int always[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, socket};

    TRY(vec_append(&kept, always, ARRAY_SIZE(always)));
    TRY(vec_append(&kept, task->kept_fds, task->kept_fd_count));
    close_all_but(kept.items, kept.count);
    logger.handler = observer->handler;
    logger.label = task->label;
    TRY(observer_init(observer, log_with_label));
    sigprocmask(SIG_SETMASK, signals, NULL);
    return task->run(task->context, socket, observer);
}

static _Noreturn void be_worker(const struct worker_task *task, pid_t daemon, int socket,
                                struct observer *observer, const sigset_t *signals)
{
    prctl(PR_SET_NAME, task->name);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != daemon)
        _exit(EXIT_FAILURE);
    /* An interrupt from the terminal is the daemon's, which ends its workers in order. */
    setpgid(0, 0);

    struct error *error = run_task(task, socket, observer, signals);
    if (error && error->kind != ERROR_CANCELLED)
        notify_error(observer, error);
    _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

void workers_reap(void)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct worker *worker;
        LIST_FOREACH (worker, &running, link) {
            if (worker->pid == pid && !TAKE_AND_RESET(worker->is_reaped, true))
                worker->status = status;
        }
    }
}

/* Once it has been reaped, its pid may be another's. */
static void send_signal(const struct worker *worker, int number)
{
    if (worker->pid && !worker->is_reaped)
        kill(worker->pid, number);
}

static void await_news(struct worker *worker)
{
    watcher_start(&worker->watcher, worker->loop, worker->socket, POLLIN,
                  worker->socket >= 0 ? worker->kill_at : deadline_after(REAPING_INTERVAL));
}

static void receive_messages(struct worker *worker)
{
    CLEANUP(received_message_deinit) struct received_message received = {0};

    for (int i = 0; i < MESSAGES_IN_A_TURN && worker->pid && worker->socket >= 0; i++) {
        CLEANUP(error_cleanup) struct error *error = message_receive(worker->socket, &received);
        if (error == AGAIN)
            return;
        if (error)
            close_fd(&worker->socket);
        else if (worker->on_message)
            worker->on_message(worker, &received.message);
    }
}

static void attend(struct watcher *watcher)
{
    struct worker *worker = CONTAINER_OF(watcher, struct worker, watcher);

    if (clock_monotonic() >= worker->kill_at) {
        worker->kill_at = NO_DEADLINE;
        send_signal(worker, SIGKILL);
    }
    receive_messages(worker);
    if (!worker->pid)
        return;
    if (worker->socket < 0)
        workers_reap();
    if (worker->socket >= 0 || !worker->is_reaped) {
        await_news(worker);
        return;
    }
    worker_deinit(worker);
    worker->on_exit(worker, worker->status);
}

struct error *worker_start(struct worker *worker, struct loop *loop, const struct worker_task *task)
{
    pid_t daemon = getpid();
    sigset_t all, before;
    int ends[2];

    assert(!worker->pid);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_os(errno, "cannot create a pair of sockets");
    CLEANUP(close_fd) int ours = ends[0], theirs = ends[1];
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        be_worker(task, daemon, theirs, loop->observer, &before);
    int errnum = errno;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pid < 0)
        return error_os(errnum, "cannot start a process");

    *worker = (struct worker){worker->on_message,  worker->on_exit,       pid, TAKE_FD(ours), loop,
                              .watcher = {attend}, .kill_at = NO_DEADLINE};
    LIST_INSERT_HEAD(&running, worker, link);
    await_news(worker);
    return NULL;
}

struct error *worker_send(struct worker *worker, const struct message *message)
{
    if (!worker->pid || worker->socket < 0)
        return error_of_kind(ERROR_GONE, "its worker does not run");
    return message_send(worker->socket, message);
}

void worker_set_deadline(struct worker *worker, int64_t deadline)
{
    if (!worker->pid || deadline >= worker->kill_at)
        return;
    worker->kill_at = deadline;
    await_news(worker);
}

void worker_stop(struct worker *worker, int64_t grace)
{
    send_signal(worker, SIGTERM);
    worker_set_deadline(worker, deadline_after(grace));
}

void worker_deinit(struct worker *worker)
{
    if (!worker->pid)
        return;
    send_signal(worker, SIGKILL);
    LIST_REMOVE(worker, link);
    watcher_stop(&worker->watcher);
    close_fd(&worker->socket);
    worker->pid = 0;
}
