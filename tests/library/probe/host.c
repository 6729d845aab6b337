/*
 * As awkward a host as a real one can be: a locale with a decimal comma, small thread stacks, a
 * timer that interrupts every system call, and the default, fatal, SIGPIPE. It aborts if the
 * library leaves any trace in it.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

enum {
    STACK_SIZE = 256 << 10, /* as docs/library.md promises */
    MAX_THREADS = 8,
    MAX_DESCRIPTORS = 256,
};

static char **arguments;
static struct clrlens_observer *observer;
static pthread_mutex_t stopping = PTHREAD_MUTEX_INITIALIZER;
static struct clrlens_trace *stoppable;
static _Thread_local bool is_worker;
static _Thread_local struct clrlens_observer *volatile cancelled_by_timer;
static _Thread_local volatile sig_atomic_t ticks_left;

const char *argument(const char *name)
{
    for (char **word = arguments + 3; *word; word++) {
        if (strncmp(*word, name, strlen(name)) == 0 && (*word)[strlen(name)] == '=')
            return *word + strlen(name) + 1;
    }
    return NULL;
}

int64_t number(const char *name)
{
    return strtoll(argument(name) ?: "0", NULL, 0);
}

pid_t pid_of(const char *source)
{
    if (strcmp(source, "self") == 0)
        return getpid();
    return source[strspn(source, "0123456789")] ? 0 : (pid_t)strtol(source, NULL, 10);
}

void offer_to_stop(struct clrlens_trace *trace)
{
    pthread_mutex_lock(&stopping);
    stoppable = trace;
    pthread_mutex_unlock(&stopping);
}

/* All of them, or those that a child would inherit. */
static int count_descriptors(bool only_inherited)
{
    int count = 0;

    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        int flags = fcntl(fd, F_GETFD);
        count += flags >= 0 && !(only_inherited && (flags & FD_CLOEXEC));
    }
    return count;
}

static struct state {
    void (*handlers[NSIG])(int);
    struct rlimit files;
    int inherited;
} at_start;

static void take_state(struct state *state)
{
    memset(state, 0, sizeof(*state));
    for (int i = 1; i < NSIG; i++) {
        struct sigaction action = {0};
        sigaction(i, NULL, &action);
        state->handlers[i] = action.sa_handler;
    }
    getrlimit(RLIMIT_NOFILE, &state->files);
    state->inherited = count_descriptors(true);
}

static void assert_undisturbed(void)
{
    struct state now;

    take_state(&now);
    assert(memcmp(now.handlers, at_start.handlers, sizeof(now.handlers)) == 0);
    assert(now.files.rlim_cur == at_start.files.rlim_cur);
    assert(now.inherited == at_start.inherited);
    assert(strcmp(nl_langinfo(RADIXCHAR), ",") == 0);
}

static void on_notice(const struct clrlens_notice *notice, void *context)
{
    assert(context == &observer && is_worker);
    assert_undisturbed();
    begin_line("notice");
    number_member("kind", notice->kind);
    text_member("text", notice->text);
    number_member("objects", notice->objects);
    number_member("bytes", notice->bytes);
    end_line();
    if (argument("cancel_at") && strstr(notice->text, argument("cancel_at")))
        clrlens_observer_cancel(observer);
}

void cancel_at_tick(struct clrlens_observer *doomed, int tick)
{
    ticks_left = tick;
    cancelled_by_timer = doomed;
}

static void on_timer(int signal_number)
{
    (void)signal_number;
    if (cancelled_by_timer && --ticks_left == 0)
        clrlens_observer_cancel(cancelled_by_timer);
}

static void call(const char *name, const char *source)
{
    static const struct {
        const char *name;
        void (*probe)(const char *source, struct clrlens_observer *observer);
    } calls[] = {
        {"events", probe_events},     {"heap", probe_heap},     {"profile", probe_profile},
        {"findings", probe_findings}, {"stacks", probe_stacks}, {"core", probe_core},
    };

    if (number("cancel_tick"))
        cancel_at_tick(observer, (int)number("cancel_tick"));
    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
        if (strcmp(name, calls[i].name) == 0)
            calls[i].probe(source, observer);
    }
    cancel_at_tick(NULL, 0);
    fflush(stdout);
}

static void *work(void *unused)
{
    sigset_t mask;

    is_worker = true;
    sigemptyset(&mask);
    sigaddset(&mask, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &mask, NULL);
    call(arguments[1], arguments[2]);
    assert_undisturbed();
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    assert(!sigismember(&mask, SIGPIPE) && !sigismember(&mask, SIGALRM));
    return unused;
}

/* SIGUSR1 stops the trace, and SIGUSR2 cancels. */
static void serve_signals_until_done(pthread_t worker, const sigset_t *signals)
{
    while (pthread_tryjoin_np(worker, NULL) != 0) {
        int signal_number = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 10000000});
        pthread_mutex_lock(&stopping);
        if (signal_number == SIGUSR1)
            clrlens_trace_stop(stoppable);
        pthread_mutex_unlock(&stopping);
        if (signal_number == SIGUSR2)
            clrlens_observer_cancel(observer);
    }
}

/* It reaps none, so a zombie keeps it waiting until the test gives up. */
static void await_no_children(void)
{
    for (siginfo_t child; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;)
        usleep(10000);
    assert(errno == ECHILD);
}

static void run_workers(int count)
{
    pthread_t workers[MAX_THREADS];
    pthread_attr_t attributes;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    sigdelset(&signals, SIGALRM);
    setitimer(ITIMER_REAL, &(struct itimerval){{.tv_usec = 1000}, {.tv_usec = 1000}}, NULL);

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (int i = 0; i < count; i++) {
        if (pthread_create(&workers[i], &attributes, work, NULL) != 0)
            abort();
    }
    pthread_attr_destroy(&attributes);
    for (int i = 0; i < count; i++)
        serve_signals_until_done(workers[i], &signals);
}

int main(int argc, char **argv)
{
    if (argc < 3 || !setlocale(LC_ALL, ""))
        abort();
    arguments = argv;
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (number("is_daemon")) {
        signal(SIGCHLD, SIG_IGN);
        close(STDIN_FILENO);
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
    take_state(&at_start);
    int descriptors = count_descriptors(false);

    if (!number("unobserved") && has_failed(clrlens_observer_new(on_notice, &observer, &observer)))
        return EXIT_FAILURE;
    if (number("cancelled"))
        clrlens_observer_cancel(observer);
    run_workers((int)number("threads") ?: 1);
    clrlens_observer_free(observer);

    await_no_children();
    assert(count_descriptors(false) == descriptors);
    return EXIT_SUCCESS;
}
