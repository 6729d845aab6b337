/* `report FILE`, and a command for each report. They differ only in their flags and their help. */
#include "analysis/reports/highlights.h"
#include "base/suggest.h"
#include "cli/command.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"
#include "jobs/trace_input.h"

struct settings {
    struct report_options options;
    struct trace_settings trace;
    struct print_settings print;
};

#define OPTION(name) offsetof(struct settings, options.name)
#define BY_FLAG(help, ...)                                                                         \
    {                                                                                              \
        "by", 0, "KEY", flag_grouping, OPTION(by), help, (const char *const[])                     \
        {                                                                                          \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }

static const struct flag shared_flags[] = {
    {.group = trace_flags, .offset = offsetof(struct settings, trace)},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {0},
};

static const struct flag stack_flags[] = {
    {"frames", 0, "N", flag_limit, OPTION(frames),
     "how many frames of a stack text shows; 0 for all"},
    {.group = shared_flags},
    {0},
};

static const struct flag gc_flags[] = {
    BY_FLAG("stack: a row for each stack that triggered collections", "stack"),
    {.group = stack_flags},
    {0},
};

static const struct flag alloc_flags[] = {
    BY_FLAG("type (the default), method or stack", "type", "method", "stack"),
    {"large", 0, NULL, flag_switch, OPTION(only_large), "only the large object heap"},
    {.group = stack_flags},
    {0},
};

static const struct flag requests_flags[] = {
    BY_FLAG("call: a row for each statement or URL that an endpoint calls; request: for each "
            "request; method or stack: for each place where an endpoint spends time",
            "call", "request", "method", "stack"),
    {.group = stack_flags},
    {0},
};

static const struct flag cpu_flags[] = {
    BY_FLAG("method (the default) or stack", "method", "stack"),
    {"method", 0, "GLOB", flag_string, OPTION(method),
     "show the callers and callees of this method"},
    {"inclusive", 0, NULL, flag_switch, OPTION(by_total),
     "rank methods by total time, not by self time"},
    {"waiting", 0, NULL, flag_switch, OPTION(waiting),
     "show the time not running, in place of the time running"},
    {.group = stack_flags},
    {0},
};

static const struct flag exceptions_flags[] = {
    BY_FLAG("sum up by type, method or stack", "type", "method", "stack"),
    {.group = stack_flags},
    {0},
};

static const struct flag contention_flags[] = {
    BY_FLAG("stack (the default) or method", "stack", "method"),
    {.group = stack_flags},
    {0},
};

static const struct flag files_flags[] = {
    BY_FLAG("method or stack: also tell apart where each file was opened", "method", "stack"),
    {.group = stack_flags},
    {0},
};

static struct error *run_report(struct invocation *invocation)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(report_cleanup) struct report *report = NULL;
    const struct settings *settings = invocation->settings;
    struct report_options options = settings->options;

    if (settings->options.method && settings->options.by == BY_STACK)
        return error_usage("--method and --by stack do not go together");
    TRY(trace_input_init(&input, &settings->trace, TRACE_STACKS, invocation->observer));
    if (settings->print.format == FORMAT_TEXT)
        trace_input_address_people(&input);
    TRY(trace_input_open(&input, &invocation->arguments.operands));
    options.is_asked_for = true;
    TRY(report_create(invocation->command->variant, &input.trace, &options, &report));
    TRY(trace_input_read(&input));
    TRY(report_conclude(report));
    if (report_is_empty(report)) {
        struct error *missing = report_missing(report);
        notify_error(invocation->observer,
                     input.is_filtered ? error_context(missing, "within the filters") : missing);
    }
    return print_report(report, &settings->print);
}

/* A first operand that is no file, and has a second after it, was meant as a report's name. */
static struct error *check_first_operand(const struct words *operands)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    struct suggestions near = {.typed = operands->items[0]};

    if (operands->count < 2 || access(near.typed, F_OK) == 0)
        return NULL;
    suggestions_offer(&near, "findings");
    buffer_puts(&known, "findings");
    for (const struct report_kind *const *kind = report_kinds; *kind; kind++) {
        if (!(*kind)->recorded_with)
            continue;
        suggestions_offer(&near, (*kind)->name);
        buffer_printf(&known, ", %s", (*kind)->name);
    }
    struct error *error = error_usage("unknown report '%s'", near.typed);
    if (strcmp(near.typed, leaks_report.name) == 0)
        return error_hint(error, "Use 'clrlens leaks FILE'.");
    return error_suggest(error_hint(error, "The reports are %s.", buffer_string(&known)), &near);
}

static struct error *check_last_operand(const struct words *operands)
{
    const char *last = operands->items[operands->count - 1];

    for (const struct report_kind *const *kind = report_kinds; *kind; kind++) {
        if (strcmp((*kind)->name, last) == 0 && access(last, F_OK) != 0)
            return error_usage("the report's name comes first: clrlens report %s FILE", last);
    }
    return NULL;
}

struct overview {
    struct highlights *highlights;
    const char *files;
    enum highlights_part part;
    bool is_filtered;
};

static struct error *write_overview(void *context, struct table *table)
{
    const struct overview *overview = context;

    TRY(highlights_write(overview->highlights, overview->files, overview->part, table));
    if (!overview->is_filtered)
        return NULL;
    return table_remark(table, "\nFor the same figures, give each report the same filters.");
}

static struct error *run_highlights(struct invocation *invocation)
{
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    CLEANUP(highlights_deinit) struct highlights highlights = {0};
    CLEANUP(buffer_deinit) struct buffer files = {0};
    const struct settings *settings = invocation->settings;
    const struct words *operands = &invocation->arguments.operands;
    const enum highlights_part *part = invocation->command->variant;

    TRY(check_first_operand(operands));
    TRY(check_last_operand(operands));
    TRY(trace_input_init(&input, &settings->trace, TRACE_STACKS, invocation->observer));
    if (settings->print.format == FORMAT_TEXT)
        trace_input_address_people(&input);
    TRY(trace_input_open(&input, operands));
    TRY(highlights_init(&highlights, &input.trace));
    TRY(trace_input_read(&input));
    for (size_t i = 0; i < operands->count; i++) {
        buffer_puts(&files, i > 0 ? " " : "");
        buffer_puts(&files, file_to_paste(operands->items[i]));
    }
    TRY(buffer_check(&files));
    return printer_write(
        &settings->print, write_overview,
        &(struct overview){&highlights, buffer_string(&files), *part, input.is_filtered});
}

#define READS_TRACES                                                                               \
    .operands = "FILE...", .min_operands = 1, .max_operands = MAX_WORDS,                           \
    .settings_size = sizeof(struct settings)

#define REPORT_COMMAND(kind, its_flags)                                                            \
    .name = "report " #kind, READS_TRACES, .flags = (its_flags), .variant = &kind##_report,        \
    .run = run_report

const struct command report_command = {
    .name = "report",
    READS_TRACES,
    .summary = "Say what stands out in a trace, and what to run next",
    .examples = "clrlens report trace.nettrace\n"
                "clrlens report trace.nettrace --from 10s --to 20s",
    .details = "It runs every report. 'clrlens report gc FILE' and its like show one in full.",
    .flags = shared_flags,
    .variant = &(const enum highlights_part){HIGHLIGHTS_REPORTS},
    .run = run_highlights,
};

const struct command report_findings_command = {
    .name = "report findings",
    READS_TRACES,
    .summary = "List the findings of all reports, the worst first",
    .examples = "clrlens report findings trace.nettrace --format jsonl",
    .details = "Each has a kind, a severity, the culprit in your own code, the evidence and the "
               "command to run next.",
    .flags = shared_flags,
    .variant = &(const enum highlights_part){HIGHLIGHTS_FINDINGS},
    .run = run_highlights,
};

const struct command report_gc_command = {
    REPORT_COMMAND(gc, gc_flags),
    .summary = "Show garbage collections, their pauses and what triggered them",
    .examples = "clrlens report gc trace.nettrace\n"
                "clrlens report gc trace.nettrace --where 'Depth == 2' --format csv",
    .details = "A pause runs from the request to stop all threads until they run again. A "
               "background collection has two. Filters pick a collection by its GCStart event.",
};

const struct command report_alloc_command = {
    REPORT_COMMAND(alloc, alloc_flags),
    .summary = "Show what was allocated, by type, method or stack",
    .examples = "clrlens report alloc trace.nettrace\n"
                "clrlens report alloc trace.nettrace --large --by stack",
    .details = "It weighs AllocationSampled events where the trace has them, and otherwise "
               "GCAllocationTick, which is approximate.",
};

const struct command report_requests_command = {
    REPORT_COMMAND(requests, requests_flags),
    .summary = "Show how long each endpoint of ASP.NET Core takes, and where that time goes",
    .examples = "clrlens report requests trace.nettrace\n"
                "clrlens report requests trace.nettrace --by call\n"
                "clrlens report requests trace.nettrace --by request --where 'duration_ms > 500'\n"
                "clrlens report requests trace.nettrace --by stack --where 'path ~ /orders*'",
    .details = "It reads a trace from 'clrlens record --profile requests'. Running, blocked and "
               "awaiting are percentages of an endpoint's time. Filters pick whole requests, "
               "which have the fields method, path, endpoint, duration_ms, status and calls.",
};

const struct command report_cpu_command = {
    REPORT_COMMAND(cpu, cpu_flags),
    .summary = "Show the methods that used the CPU, or those that waited",
    .examples = "clrlens report cpu trace.nettrace\n"
                "clrlens report cpu trace.nettrace --method Catalog.Similarity\n"
                "clrlens report cpu trace.nettrace --waiting --by stack",
    .details = "Self time is spent in a method itself, and total time also in what it calls.",
};

const struct command report_exceptions_command = {
    REPORT_COMMAND(exceptions, exceptions_flags),
    .summary = "Show exceptions by type, message, thrower and catcher",
    .examples =
        "clrlens report exceptions trace.nettrace\n"
        "clrlens report exceptions trace.nettrace --by stack --where 'ExceptionType ~ *Sql*'",
    .details = "Each throw counts, so an exception counts again at every await that it passes. "
               "Filters pick an exception by its ExceptionThrown event.",
};

const struct command report_contention_command = {
    REPORT_COMMAND(contention, contention_flags),
    .summary = "Show the time spent waiting for locks, by stack",
    .examples = "clrlens report contention trace.nettrace\n"
                "clrlens report contention trace.nettrace --where 'DurationNs > 1000000'",
    .details = "Filters pick a wait by its ContentionStop event.",
};

const struct command report_threads_command = {
    REPORT_COMMAND(threads, stack_flags),
    .summary = "Show threads that started and stopped, and thread pool starvation",
    .examples = "clrlens report threads trace.nettrace",
};

const struct command report_startup_command = {
    REPORT_COMMAND(startup, stack_flags),
    .summary = "Show what a program did from its launch until it was ready",
    .examples = "clrlens report startup trace.nettrace",
    .details =
        "It reads a trace from 'clrlens record -- COMMAND'. A program is ready when Kestrel "
        "listens, or its generic host has started; one without a host, at --to or at its exit.",
};

const struct command report_jit_command = {
    REPORT_COMMAND(jit, shared_flags),
    .summary = "Show the methods that were compiled, the slowest first",
    .examples = "clrlens report jit trace.nettrace\n"
                "clrlens report jit trace.nettrace --from 30s",
    .details = "Filters pick a compilation by its MethodLoad or MethodLoadVerbose event.",
};

const struct command report_loader_command = {
    REPORT_COMMAND(loader, stack_flags),
    .summary = "Show assembly loads, what triggered them, and which failed",
    .examples = "clrlens report loader trace.nettrace\n"
                "clrlens report loader trace.nettrace --frames 5",
    .details = "With --frames, each load shows its stack. Filters pick a load by its "
               "AssemblyLoadStop event, or by AssemblyLoad if it has none.",
};

const struct command report_files_command = {
    REPORT_COMMAND(files, files_flags),
    .summary = "Show the files that were opened, and which opens failed",
    .examples = "clrlens report files trace.nettrace\n"
                "clrlens report files trace.nettrace --by stack --where 'Error == ENOENT'",
    .details = "A row is a path and a result, and those that took longest come first. Filters "
               "pick an open by its FileOpen event.",
};
