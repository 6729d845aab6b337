#include "jobs/info.h"
#include "cli/command.h"
#include "cli/printer.h"

struct settings {
    struct file_settings files;
    struct symbol_settings symbols;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = file_flags, .offset = offsetof(struct settings, files)},
    {.group = assembly_flags, .offset = offsetof(struct settings, symbols)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(printer_init(&printer, &settings->print));
    return describe_files(&invocation->arguments.operands, &settings->files, &settings->symbols,
                          printer.table, invocation->observer);
}

const struct command info_command = {
    .name = "info",
    .operands = "FILE...",
    .summary = "Say what a trace, heap dump or core holds, and whether it is complete",
    .examples = "clrlens info trace.nettrace\n"
                "clrlens info heap.gcdump --format jsonl",
    .details = "Several traces are described as one merged trace. "
               "As in other tools, objects and references include the nodes that hold the roots.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
