#include "base/file_name.h"
#include "cli/console.h"
#include "cli/heap_answers.h"
#include "cli/heap_operand.h"
#include "cli/options/options.h"
#include "jobs/core_capture.h"

struct settings {
    struct heap_settings heap;
    const char *output;
};

#define SETTING(name) offsetof(struct settings, heap.name)

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write the core; - is standard output (default DATE_TIME_PID.core)"},
    {.group = target_flags, .offset = SETTING(capture.live.target)},
    {"duration", 0, "TIME", flag_positive_duration, SETTING(capture.live.duration),
     "dump a command after '--' once it has run this long (default: at its exit or at Ctrl-C), and "
     "then end it"},
    {"force", 0, NULL, flag_switch, SETTING(capture.walk.is_forced),
     "fork the process even if memory is short or its seccomp filter is unknown"},
    {"verbose", 'v', NULL, flag_switch, SETTING(is_verbose), "show each step"},
    {0},
};

static struct error *open_default(struct outfile *file, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    append_time_stamp(&name);
    buffer_printf(&name, "_%d", pid);
    append_free_extension(&name, ".core");
    return outfile_init_own(file, buffer_string(&name));
}

static struct error *summarise(const struct outfile *file, int64_t pause, bool is_on_stdout)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_printf(&text,
                  "Wrote %s (%s), after a pause of %s.\n"
                  "It holds all of the process's memory, with any secrets and personal data.\n",
                  is_on_stdout ? "the core" : file->path, human_bytes(file->written).text,
                  human_duration(pause).text);
    if (!is_on_stdout)
        buffer_printf(&text, "\nTo see what holds the memory:\n  clrlens heap suspects %s\n",
                      file_to_paste(file->path));
    return console_print(is_on_stdout ? STDERR_FILENO : STDOUT_FILENO, &text);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct heap_capture_settings *capture = &settings->heap.capture;
    CLEANUP(live_cleanup) struct live *live = NULL;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    bool is_on_stdout = settings->output && is_standard_stream(settings->output);
    int64_t pause;

    if (is_on_stdout && isatty(STDOUT_FILENO))
        return error_usage("-o - would write a binary file to the terminal");
    if (settings->output)
        TRY(outfile_init(&file, settings->output));
    TRY(heap_operand_connect(&live, &settings->heap, invocation));
    if (!settings->output)
        TRY(open_default(&file, live_target(live)->process.pid));
    TRY(core_capture(capture, live, &file, &pause));
    notify_error(invocation->observer, summarise(&file, pause, is_on_stdout));
    return NULL;
}

const struct command dump_command = {
    .name = "dump",
    .operands = "TARGET",
    .summary = "Write a core file of a running process, with a pause of milliseconds",
    .examples = "clrlens dump -p 1234 -o shop.core\n"
                "clrlens dump -n Shop -o - | gzip > shop.core.gz",
    .details = "The process is paused only to be forked, and the core is written from the copy. It "
               "needs .NET 8 or later. The heap commands and dotnet-dump read the file. It holds "
               "all of the process's memory, secrets included, and only its owner may read it.",
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
