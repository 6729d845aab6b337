#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

struct error *spawn_and_wait(const char *const *words, int output, int complaints, int *exit_code)
{
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int errnum = posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errnum)
        return error_os(errnum, "cannot run %s", words[0]);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_os(errno, "lost %s", words[0]);
    *exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return NULL;
}
