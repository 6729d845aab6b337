#include "cli/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>

/* In a session of its own and away from our streams, it outlives us and holds up no pipeline. */
static bool spawn_detached(char *program, char *path)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    int failure = posix_spawnp(NULL, program, &actions, &attributes,
                               (char *[]){program, path, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* The program that $BROWSER names, or else xdg-open if there is a display. */
bool open_in_browser(const char *path)
{
    CLEANUP(free_pointer) char *absolute = realpath(path, NULL);
    CLEANUP(free_pointer) char *programs = strdup(getenv("BROWSER") ?: "");

    if (!absolute)
        return false;
    for (char *rest = programs, *program; (program = strsep(&rest, ":"));) {
        if (*program && spawn_detached(program, absolute))
            return true;
    }
    return (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) &&
           spawn_detached((char[]){"xdg-open"}, absolute);
}
