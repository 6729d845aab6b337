#include "analysis/event_counts.h"
#include "cli/command.h"
#include "cli/printer.h"
#include "cli/trace_input.h"

struct settings {
    struct trace_settings trace;
    struct print_settings print;
};

static const struct flag flags[] = {
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *run(struct invocation *invocation)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(event_counts_deinit) struct event_counts counts = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    const struct settings *settings = invocation->settings;
    const struct event *event;

    TRY(trace_input_init(&input, &settings->trace, TRACE_UNORDERED, invocation->observer));
    TRY(trace_input_open(&input, &invocation->arguments.operands));
    TRY(printer_init(&printer, &settings->print));
    for (;;) {
        TRY(trace_input_next(&input, &event));
        if (!event)
            return event_counts_report(&counts, printer.table);
        TRY(event_counts_add(&counts, event));
    }
}

const struct command stats_command = {
    .name = "stats",
    .operands = "FILE...",
    .summary = "Count a trace's events, by provider and name",
    .examples = "clrlens stats trace.nettrace\n"
                "clrlens stats trace.nettrace --provider 'Shop*' --from 10s --to 20s",
    .details = "The versions of an event count together. The bytes are those of its payloads.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
