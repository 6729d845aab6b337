#include "analysis/footprint/tables.h"
#include "analysis/footprint/verdicts.h"
#include "cli/heap_answers.h"
#include "cli/options/options.h"
#include "cli/printer.h"
#include "jobs/footprint.h"
#include "snapshot/footprint/measure.h"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
    int64_t duration;
    bool wants_parts;
    bool wants_findings;
};

#define SETTING(name) offsetof(struct settings, name)

static const struct flag flags[] = {
    {"duration", 0, "TIME", flag_positive_duration, SETTING(duration),
     "read a process twice, this far apart, and show what grew; a command after '--' is read once, "
     "when it has run this long (default: at its exit or at Ctrl-C), and then ended"},
    {"parts", 0, NULL, flag_switch, SETTING(wants_parts),
     "a row for each generation, arena and large file, in place of one for each category"},
    {"findings", 0, NULL, flag_switch, SETTING(wants_findings), "show only the findings"},
    {.group = print_flags, .offset = SETTING(print)},
    {.group = target_flags, .offset = SETTING(heap.capture.live.target)},
    {.group = dac_flags, .offset = SETTING(heap.capture.symbols)},
    {"verbose", 'v', NULL, flag_switch, SETTING(heap.is_verbose), "show each step"},
    {0},
};

static struct error *read_process(struct invocation *invocation, struct footprint *footprint,
                                  struct buffer *input)
{
    const struct settings *settings = invocation->settings;
    bool launches = invocation->arguments.launch;
    struct heap_settings heap = settings->heap;
    CLEANUP(live_cleanup) struct live *live = NULL;

    heap.capture.live.duration = launches ? settings->duration : 0;
    TRY(heap_operand_connect(&live, &heap, invocation));
    TRY(heap_await_moment(&heap.capture, live));
    buffer_printf(input, launches ? "-p PID" : "-p %d", live_target(live)->process.pid);
    return heap_conclude(
        live, footprint_capture(&heap.capture, live, launches ? 0 : settings->duration, footprint));
}

static struct error *read_core(struct invocation *invocation, const char *path,
                               struct footprint *footprint)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(snapshot_input_deinit) struct snapshot_input input = {0};

    if (settings->duration)
        return error_usage("--duration is for a process, not for a core");
    TRY(heap_operand_open_core(&input, path, &settings->heap, invocation));
    TRY(error_context(footprint_measure_core(input.snapshot, footprint), "%s", input.name));

    const char *why = input.memory->why_incomplete ?: input.snapshot->defect;
    if (why)
        notify(invocation->observer, NOTICE_WARNING, "something may be missing: %s.", why);
    return NULL;
}

static struct error *remark_on_health(const struct footprint *footprint, const char *input,
                                      struct table *table)
{
    if (footprint->interval || footprint->is_of_core)
        return table_remark(table, "No row stands out.");
    return table_remark(
        table,
        "No row stands out by its size. To see which grows:\n  clrlens memory %s --duration 60s",
        input);
}

static struct error *print(const struct settings *settings, struct footprint *footprint,
                           const char *input)
{
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(findings_deinit) struct findings findings = {0};

    TRY(printer_init(&printer, &settings->print));
    struct table *table = printer.table;
    if (settings->wants_parts)
        return tabulate_parts(footprint, table);
    if (!settings->wants_findings && !table_is_for_people(table))
        return tabulate_categories(footprint, table);
    if (!settings->wants_findings) {
        TRY(describe_footprint(footprint, table));
        TRY(footprint->is_of_core ? NULL : table_remark(table, "%s", ""));
    }
    TRY(judge_footprint(footprint, &findings));
    TRY(findings_write(&findings, input, table));
    return findings.all.count == 0 ? remark_on_health(footprint, input, table) : NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(footprint_deinit) struct footprint footprint = {0};
    CLEANUP(buffer_deinit) struct buffer input = {0};
    const char *path;

    if (settings->wants_parts && settings->wants_findings)
        return error_usage("--parts and --findings exclude each other");
    TRY(choose_core_or_process(invocation, &settings->heap, &path));
    buffer_puts(&input, path ? file_to_paste(path) : "");
    TRY(path ? read_core(invocation, path, &footprint)
             : read_process(invocation, &footprint, &input));
    return print(settings, &footprint, buffer_string(&input));
}

const struct command memory_command = {
    .name = "memory",
    .operands = "CORE",
    .summary = "Show who owns a process's resident memory: the GC, malloc, stacks, code or files",
    .examples = "clrlens memory -p 1234\n"
                "clrlens memory -n Shop --duration 60s\n"
                "clrlens memory app.core --parts",
    .details = "It reads the process as it runs, copies no heap and causes no collection. The rows "
               "sum to the resident size. Text also shows the limit of its cgroup, and ends with "
               "what stands out and what to do next. The GC's rows need .NET 8 or later.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
