#include "jobs/merge.h"
#include "cli/command.h"
#include "cli/output.h"

struct settings {
    const char *output;
    struct file_settings files;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write; - is standard output"},
    {.group = file_flags, .offset = offsetof(struct settings, files)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct words *paths = &invocation->arguments.operands;
    CLEANUP(outfile_deinit) struct outfile file = {0};

    if (!settings->output)
        return error_usage("say where to write the merged trace, with -o FILE");
    TRY(output_open(
        &file, &(struct output_request){settings->output, .why_no_terminal = "a trace is binary"}));
    return merge_files(paths, &settings->files, &file, invocation->observer);
}

const struct command merge_command = {
    .name = "merge",
    .operands = "FILE...",
    .summary = "Merge traces into one .nettrace file, in time order",
    .examples = "clrlens merge runtime.nettrace app.nettrace -o both.nettrace\n"
                "clrlens merge web.nettrace db.nettrace --offset db.nettrace=-40ms -o all.nettrace",
    .details = "Traces of one machine are aligned exactly, others by their dates. Events that "
               "several recordings of a process have in common count once. If two processes have "
               "one pid, the second shows as that pid plus 10000000.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
