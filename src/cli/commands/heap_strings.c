#include "jobs/heap_strings.h"
#include "cli/heap_operand.h"
#include "cli/options/options.h"
#include "cli/printer.h"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {.group = contents_flags, .offset = offsetof(struct settings, heap)},
    {0},
};

static struct error *print_strings(struct invocation *invocation, struct snapshot_input *input)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(heap_read_contents(input, &graph));
    TRY(printer_init(&printer, &settings->print));
    return heap_strings(input->snapshot, &graph, printer.table);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;

    return heap_with_contents(invocation, &settings->heap, print_strings);
}

const struct command heap_strings_command = {
    .name = "heap strings",
    .operands = "CORE",
    .summary = "List the strings that a heap holds more than once, by the bytes wasted",
    .examples = "clrlens heap strings -p 1234\n"
                "clrlens heap strings app.core --top 50",
    .details = "It reads a core, or a snapshot of a running process, and prints what the strings "
               "say, which may be secret. The holder is the field that has the most copies.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
