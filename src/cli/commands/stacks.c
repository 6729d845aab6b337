#include "jobs/stacks.h"
#include "analysis/hangs/tables.h"
#include "analysis/hangs/verdicts.h"
#include "analysis/stack_cell.h"
#include "cli/console.h"
#include "cli/heap_answers.h"
#include "cli/options/options.h"
#include "cli/printer.h"

struct settings {
    struct heap_settings heap;
    struct print_settings print;
    enum stacks_route route;
    size_t frames;
    bool wants_async;
    bool wants_requests;
    bool wants_findings;
};

#define SETTING(name) offsetof(struct settings, name)

static const struct flag flags[] = {
    {"async", 0, NULL, flag_switch, SETTING(wants_async),
     "show the async methods that wait, and the requests in flight; this reads the whole heap"},
    {"requests", 0, NULL, flag_switch, SETTING(wants_requests),
     "show only the requests in flight, the oldest first"},
    {"findings", 0, NULL, flag_switch, SETTING(wants_findings), "show only the findings"},
    {"frames", 0, "N", flag_limit, SETTING(frames),
     "how many frames of a stack text shows; 0 for all (default: all, with libraries folded)"},
    {"via", 0, "ROUTE", flag_choice, SETTING(route),
     "auto (the default) takes the first of these that works: snapshot pauses the process only to "
     "fork it; stop holds all its threads while they are read, and needs the right to trace it",
     (const char *const[]){"auto", "snapshot", "stop", NULL}},
    {.group = print_flags, .offset = SETTING(print)},
    {.group = contents_flags, .offset = SETTING(heap)},
    {0},
};

static enum state_extent extent_of(const struct settings *settings)
{
    return settings->wants_async || settings->wants_requests ? WITH_ASYNC : THREADS_ONLY;
}

static struct error *read_process(struct invocation *invocation, struct process_state *state,
                                  struct buffer *input)
{
    const struct settings *settings = invocation->settings;
    const struct heap_capture_settings *capture = &settings->heap.capture;
    CLEANUP(live_cleanup) struct live *live = NULL;

    TRY(heap_operand_connect(&live, &settings->heap, invocation));
    TRY(stacks_take(capture, live, settings->route, extent_of(settings), state));
    buffer_printf(input, "-p %d", live_target(live)->process.pid);
    return NULL;
}

static struct error *read_core(struct invocation *invocation, const char *path,
                               struct process_state *state)
{
    const struct settings *settings = invocation->settings;

    console_set_verbose(settings->heap.is_verbose);
    return stacks_load(path, &settings->heap.capture.symbols, extent_of(settings),
                       invocation->observer, state);
}

static struct error *print_for_people(const struct settings *settings,
                                      const struct process_state *state, const char *input,
                                      struct table *table)
{
    size_t frames = settings->frames ?: FOLDED_FRAMES;

    TRY(remark_on_pool(state, table));
    if (!settings->wants_async) {
        TRY(table_remark(table, "%s", ""));
        TRY(tabulate_threads(state, frames, table));
        return table_remark(table,
                            "\nA method that awaits has no thread. To see those, and the requests "
                            "in flight:\n  clrlens stacks %s --async",
                            input);
    }
    return tabulate_waiting(state, frames, table);
}

static struct error *print(const struct settings *settings, const struct process_state *state,
                           const char *input)
{
    CLEANUP(printer_deinit) struct printer printer = {0};
    CLEANUP(findings_deinit) struct findings findings = {0};

    TRY(printer_init(&printer, &settings->print));
    struct table *table = printer.table;
    if (settings->wants_requests)
        return tabulate_requests(state, table);
    if (!settings->wants_findings && !table_is_for_people(table))
        return (settings->wants_async ? tabulate_chains : tabulate_threads)(state, ALL_FRAMES,
                                                                            table);

    TRY(judge_process_state(state, &findings));
    TRY(findings_write(&findings, input, table));
    if (findings.all.count == 0)
        TRY(table_remark(
            table,
            "No threads wait for each other in a cycle, and the thread pool is not starved."));
    if (settings->wants_findings)
        return NULL;
    TRY(table_remark(table, "%s", ""));
    return print_for_people(settings, state, input, table);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(process_state_deinit)
    struct process_state state = {.frames.has_source_names = settings->print.format == FORMAT_TEXT};
    CLEANUP(buffer_deinit) struct buffer input = {0};
    const char *path;

    if (settings->wants_requests && settings->wants_findings)
        return error_usage("--requests and --findings exclude each other");
    TRY(choose_core_or_process(invocation, &settings->heap, &path));
    buffer_puts(&input, path ? file_to_paste(path) : "");
    TRY(path ? read_core(invocation, path, &state) : read_process(invocation, &state, &input));
    return print(settings, &state, buffer_string(&input));
}

const struct command stacks_command = {
    .name = "stacks",
    .operands = "CORE",
    .summary = "Show what each thread is doing, and why a process hangs or has crashed",
    .examples = "clrlens stacks -p 1234\n"
                "clrlens stacks -n Shop --async\n"
                "clrlens stacks crash.core",
    .details = "It reads a core, or a snapshot of a running process, of .NET 8 or later. It begins "
               "with what is wrong: a crash, a deadlock, a starved thread pool or a blocked "
               "finalizer. Text groups the threads that have one stack; jsonl and csv have a row "
               "for each thread, or with --async for each chain of async methods.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
