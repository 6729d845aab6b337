#include "analysis/event_counts.h"
#include "analysis/summary.h"
#include "cli/command.h"
#include "cli/printer.h"
#include "jobs/trace_input.h"

struct settings {
    struct words by;
    struct words sums;
    int64_t interval;
    struct trace_settings trace;
    struct print_settings print;
};

static const struct flag flags[] = {
    {"by", 0, "FIELD,...", flag_words, offsetof(struct settings, by),
     "a row for each value of these fields, or of the columns pid, tid, provider, event and id"},
    {"sum", 0, "FIELD,...", flag_words, offsetof(struct settings, sums),
     "also add up these fields, and put the largest sum first"},
    {"interval", 0, "TIME", flag_positive_duration, offsetof(struct settings, interval),
     "rows for each period of this length, such as 1s or 100ms"},
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static struct error *count_kinds(struct trace_input *input, struct table *table)
{
    CLEANUP(event_counts_deinit) struct event_counts counts = {0};

    for (const struct event *event;;) {
        TRY(trace_input_next(input, &event));
        if (!event)
            return event_counts_report(&counts, table);
        TRY(event_counts_add(&counts, event));
        for (struct event_span more = trace_input_take_ready(input); more.first != more.end;)
            TRY(event_counts_add(&counts, more.first++));
    }
}

static struct error *summarize(struct trace_input *input, const struct settings *settings,
                               struct table *table)
{
    CLEANUP(summary_cleanup) struct summary *summary = NULL;

    TRY(summary_create(&input->catalog, settings->interval, &summary));
    if (settings->by.count == 0 && !settings->interval)
        TRY(summary_group_by(summary, "provider,event"));
    for (size_t i = 0; i < settings->by.count; i++)
        TRY(error_context(summary_group_by(summary, settings->by.items[i]), "--by"));
    for (size_t i = 0; i < settings->sums.count; i++)
        TRY(error_context(summary_sum(summary, settings->sums.items[i]), "--sum"));
    for (const struct event *event;;) {
        TRY(trace_input_next(input, &event));
        if (!event)
            return summary_report(summary, input->observer, table);
        TRY(summary_add(summary, event));
    }
}

static struct error *run(struct invocation *invocation)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};
    const struct settings *settings = invocation->settings;

    TRY(trace_input_init(&input, &settings->trace, TRACE_UNORDERED, invocation->observer));
    TRY(trace_input_open(&input, &invocation->arguments.operands));
    TRY(printer_init(&printer, &settings->print));
    if (settings->by.count > 0 || settings->sums.count > 0 || settings->interval)
        return summarize(&input, settings, printer.table);
    return count_kinds(&input, printer.table);
}

const struct command stats_command = {
    .name = "stats",
    .operands = "FILE...",
    .summary = "Count a trace's events: by provider and name, by any fields, or over time",
    .examples = "clrlens stats trace.nettrace\n"
                "clrlens stats trace.nettrace --by TypeName --sum AllocationAmount64\n"
                "clrlens stats trace.nettrace --provider 'Shop*' --by event --interval 1s",
    .details = "The versions of an event count together. The bytes are those of its payloads. "
               "Where fields are named, only the events that have one of them count.",
    .min_operands = 1,
    .max_operands = MAX_WORDS,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
