#include "jobs/view.h"

#include "base/units.h"
#include "cli/command.h"
#include "cli/output.h"
#include <fcntl.h>
#include <spawn.h>
#include <string.h>

struct settings {
    const char *output;
    bool stays_closed;
    struct trace_settings trace;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write, or - for standard output; by default beside the last FILE"},
    {"no-open", 0, NULL, flag_switch, offsetof(struct settings, stays_closed),
     "do not open the page in a browser"},
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {.group = dac_flags, .offset = offsetof(struct settings, trace.symbols)},
    {0},
};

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

/*
 * Starts the program that $BROWSER names, or else xdg-open if there is a display, and does not wait
 * for it. It says whether there was one to start.
 */
static bool open_in_browser(const char *path)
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

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *paths = &invocation->arguments.operands;
    struct output_request output = {settings->output, paths->items[paths->count - 1], ".html",
                                    "a page is not for a terminal"};
    CLEANUP(outfile_deinit) struct outfile file = {0};

    TRY(output_open(&file, &output));
    bool is_file = file.target;
    TRY(view_files(paths, &settings->trace, &file, invocation->observer));

    bool is_opened = !settings->stays_closed && is_file && open_in_browser(file.path);
    notify(invocation->observer, NOTICE_INFO, "Wrote %s (%s). %s", file.path,
           human_bytes(file.written).text,
           is_opened ? "Opening it in the browser." : "Any browser opens it, with no network.");
    return NULL;
}

const struct command view_command = {
    .name = "view",
    .operands = "FILE...",
    .summary = "Write one web page to explore a trace or a heap in, and to share",
    .examples = "clrlens view shop.nettrace\n"
                "clrlens view before.gcdump after.gcdump -o growth.html\n"
                "clrlens view shop.nettrace --from 60s --to 65s",
    .details = "Several traces are merged, and two heap dumps show what grew. The page needs no "
               "network or server. Of a large trace it counts every event but lists a sample; "
               "the filters bring back the detail of a part.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
