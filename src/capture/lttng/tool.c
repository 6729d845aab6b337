#include "capture/lttng/tool.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "base/vec.h"

#define HOME_SETTING "LTTNG_HOME="
#define TIMEOUT MINUTE
#define LONGEST_OUTPUT (256 * MB)

enum {
    HELD_DESCRIPTOR = 3
};

static int spawn(struct tool_run *run, int held, const char *const *words, char **environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, run->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->output, STDERR_FILENO);
    if (held >= 0)
        posix_spawn_file_actions_adddup2(&actions, held, HELD_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int errnum =
        posix_spawnp(&run->pid, words[0], &actions, &attributes, (char *const *)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return errnum;
}

struct error *tool_start(struct tool_run *run, struct tool_place place, const char *const *words)
{
    CLEANUP(vec_deinit) VEC(char *) environment = {0};
    CLEANUP(buffer_deinit) struct buffer home = {0};

    buffer_printf(&home, HOME_SETTING "%s", place.home);
    TRY(buffer_check(&home));
    TRY(vec_push(&environment, (char *)buffer_string(&home)));
    for (char **variable = environ; *variable; variable++)
        TRY(starts_with(*variable, HOME_SETTING) ? NULL : vec_push(&environment, *variable));
    TRY(vec_push(&environment, NULL));

    *run = (struct tool_run){.output = memfd_create(words[0], MFD_CLOEXEC), words[0], place.loop};
    int errnum = run->output < 0 ? errno : spawn(run, place.held, words, environment.items);
    if (!errnum)
        return NULL;
    close_fd(&run->output);
    run->pid = 0;
    return error_os(errnum, "cannot run %s", words[0]);
}

bool tool_is_done(const struct tool_run *run)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)run->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

struct error *tool_finish(struct tool_run *run, struct buffer *output)
{
    CLEANUP(buffer_deinit) struct buffer said = {0};
    CLEANUP(close_fd) int file = run->output;
    int64_t deadline = deadline_after(TIMEOUT);
    int status = 0;

    while (!tool_is_done(run) && clock_monotonic() < deadline)
        error_destroy(loop_turn(run->loop, deadline_after(MILLISECOND)));
    bool is_stuck = !tool_is_done(run);
    pid_t pid = TAKE_AND_RESET(run->pid, 0);
    if (is_stuck)
        kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (is_stuck)
        return error_new("%s gave no answer for %s", run->name, human_duration(TIMEOUT).text);

    output = output ?: &said;
    TRY(read_file(descriptor_path(file).text, LONGEST_OUTPUT, output));
    if (status == 0)
        return NULL;
    const char *text = strstr(buffer_string(output), "Error") ?: buffer_string(output);
    return error_new("%s failed: %.*s", run->name, (int)strcspn(text, "\n"), text);
}

struct error *tool_run(struct tool_place place, const char *const *words, struct buffer *output)
{
    struct tool_run run;

    return tool_start(&run, place, words) ?: tool_finish(&run, output);
}
