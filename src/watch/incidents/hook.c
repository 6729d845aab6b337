#include "watch/incidents/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/clock.h"

#define HOOK_TIMEOUT (10 * MINUTE)
#define CHECK_INTERVAL (50 * MILLISECOND)
#define TIME_TO_STOP (2 * SECOND)

static bool is_on_path(const char *program)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    for (const char *rest = getenv("PATH") ?: "/bin:/usr/bin"; *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        buffer_clear(&path);
        buffer_printf(&path, "%.*s/%s", length, rest, program);
        if (access(buffer_string(&path), X_OK) == 0)
            return true;
        rest += length;
    }
    return false;
}

struct error *hook_check(const struct incident_config *config)
{
    const char *program = config->hook.count > 0 ? config->hook.items[0] : NULL;

    if (!program || (strchr(program, '/') ? access(program, X_OK) == 0 : is_on_path(program)))
        return NULL;
    return error_hint(error_usage("the hook '%s' is not a program that can be run", program),
                      "No shell reads it. To give it arguments, write it in the file of rules as a "
                      "list, like [/usr/local/bin/notify, ops].");
}

/*
 * In a group of its own, so that its children can be ended too. Unlike execvp(), this never hands
 * a file to a shell.
 */
static struct error *spawn(char *const *words, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);

    int errnum = posix_spawnp(pid, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return errnum ? error_os(errnum, "cannot run the hook %s", words[0]) : NULL;
}

static struct error *await_hook(pid_t pid, const struct observer *observer)
{
    int64_t deadline = deadline_after(HOOK_TIMEOUT);
    int status = 0;

    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (observer_cancelled(observer) || clock_monotonic() >= deadline) {
            kill(-pid, SIGKILL);
            if (observer_cancelled(observer))
                return error_new("the hook was ended, and runs again at the next start");
            return error_new("the hook was ended after %s", human_duration(HOOK_TIMEOUT).text);
        }
        sleep_for(CHECK_INTERVAL);
    }
    if (WIFSIGNALED(status))
        return error_new("the hook was killed by signal %d", WTERMSIG(status));
    return status ? error_new("the hook exited with code %d", WEXITSTATUS(status)) : NULL;
}

static struct error *run_hook(void *context, int socket, struct observer *observer)
{
    const struct hook_runner *runner = context;
    struct store_path folder = store_finished(runner->store, runner->incident);
    CLEANUP(vec_deinit) VEC(const char *) words = {0};
    pid_t pid;

    (void)socket;
    TRY(vec_append(&words, runner->config->hook.items, runner->config->hook.count));
    TRY(vec_push(&words, folder.text));
    TRY(vec_push(&words, NULL));
    TRY(spawn((char *const *)words.items, &pid));
    return await_hook(pid, observer);
}

static void on_exit_of_hook(struct worker *worker, int status)
{
    struct hook_runner *runner = CONTAINER_OF(worker, struct hook_runner, worker);

    if (status != 0 && runner->is_stopping)
        return;
    runner->failures += status != 0;
    /* A note that stays, as on a disk that has become read-only, must not run it for ever. */
    if (store_forget_hook(runner->store, runner->incident))
        hook_runner_wake(runner);
}

void hook_runner_wake(struct hook_runner *runner)
{
    const struct worker_task task = {run_hook, runner, "clrlens-hook", runner->incident};

    if (runner->worker.pid || runner->is_stopping || runner->config->hook.count == 0 ||
        !store_next_hook(runner->store, runner->incident))
        return;
    runner->worker.on_exit = on_exit_of_hook;
    notify_error(runner->loop->observer, worker_start(&runner->worker, runner->loop, &task));
}

void hook_runner_stop(struct hook_runner *runner)
{
    if (!TAKE_AND_RESET(runner->is_stopping, true) && runner->worker.pid)
        worker_stop(&runner->worker, TIME_TO_STOP);
}

void hook_runner_deinit(struct hook_runner *runner)
{
    worker_deinit(&runner->worker);
}
