#include "analysis/heap/resident.h"
#include "base/file.h"
#include "base/file_name.h"
#include "cli/command.h"
#include "cli/heap_answers.h"
#include "cli/printer.h"
#include "formats/gcdump/gcdump.h"

enum {
    QUICKLY_ANALYSED_OBJECTS = 500000,
    SUSPECTS_SHOWN = 8
};

struct settings {
    struct heap_settings heap;
    const char *output;
};

static const struct flag flags[] = {
    {"output", 'o', "FILE", flag_string, offsetof(struct settings, output),
     "where to write the dump; - is standard output (default DATE_TIME_PID.gcdump)"},
    {.group = heap_flags, .offset = offsetof(struct settings, heap)},
    {0},
};

/* As dotnet-gcdump names them, but never over an earlier dump. */
static void default_name(pid_t pid, struct buffer *name)
{
    append_time_stamp(name);
    buffer_printf(name, "_%d", pid);
    append_free_extension(name, ".gcdump");
}

static struct error *summarise(const struct heap_graph *graph, const struct outfile *file,
                               const char *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct heap_origin *origin = &graph->origin;

    buffer_printf(&text, "Wrote %s (%s)%s\n", is_standard_stream(path) ? "the dump" : path,
                  human_bytes(file->written).text, graph->why_incomplete ? ", incomplete" : "");
    buffer_printf(&text, "  objects    %s\n", human_count(gcdump_totals(graph).objects).text);
    buffer_printf(&text, "  live heap  %s (%s bytes)", human_bytes(graph->bytes).text,
                  human_count(graph->bytes).text);
    if (origin->resident_bytes)
        buffer_printf(&text, ", of %s resident", human_bytes(origin->resident_bytes).text);
    buffer_printf(&text, "\n  paused     %s\n",
                  origin->pause ? human_duration(origin->pause).text : "for an unknown time");

    int errnum =
        write_all(is_standard_stream(path) ? STDERR_FILENO : STDOUT_FILENO, text.data, text.size);
    return errnum ? error_os(errnum, "cannot write the summary") : buffer_check(&text);
}

static struct error *conclude_without_suspects(const struct heap_graph *graph, const char *path,
                                               struct table *table)
{
    CLEANUP(findings_deinit) struct findings findings = {0};

    TRY(resident_add_finding(graph, &findings));
    TRY(findings_write(&findings, file_to_paste(path), table));
    return table_remark(table, "%sTo see what holds the heap's memory:\n  clrlens heap suspects %s",
                        findings.all.count > 0 ? "\n" : "", file_to_paste(path));
}

/* A large dump is not kept waiting for them. */
static struct error *conclude_with_suspects(const struct heap_graph *graph, const char *path,
                                            struct observer *observer)
{
    CLEANUP(root_set_deinit) struct root_set roots = {0};
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(printer_init(&printer, &(struct print_settings){FORMAT_TEXT}));
    TRY(table_remark(printer.table, "%s", ""));
    if (heap_object_count(graph) > QUICKLY_ANALYSED_OBJECTS)
        return conclude_without_suspects(graph, path, printer.table);
    TRY(root_set_init(&roots, graph, NULL));
    return print_suspects(&roots, (struct suspects_view){path, SUSPECTS_SHOWN}, observer,
                          printer.table);
}

static struct error *collect(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(live_cleanup) struct live *live = NULL;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};

    /* A file that cannot be written is found out before a command is launched. */
    if (settings->output)
        TRY(outfile_init(&file, settings->output));
    TRY(heap_operand_connect(&live, &settings->heap, invocation));
    if (!settings->output) {
        default_name(live_target(live)->process.pid, &name);
        TRY(outfile_init_own(&file, buffer_string(&name)));
    }
    const char *path = settings->output ?: buffer_string(&name);
    struct heap_capture_settings capture = settings->heap.capture;
    capture.output_directory = file.directory;
    TRY(heap_capture(&capture, live, &graph));

    notify(invocation->observer, NOTICE_PROGRESS, "Writing %s", path);
    TRY(gcdump_write(&graph, invocation->observer, &file));
    TRY(outfile_publish(&file));
    notify(invocation->observer, NOTICE_PROGRESS, "%s", "");
    invocation->caller.is_incomplete |= graph.why_incomplete != NULL;
    /* The dump has replaced any earlier one, so the command can no longer fail. */
    notify_error(invocation->observer, summarise(&graph, &file, path));
    if (!is_standard_stream(path))
        notify_error(invocation->observer,
                     conclude_with_suspects(&graph, path, invocation->observer));
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;

    if (settings->output && is_standard_stream(settings->output) && isatty(STDOUT_FILENO))
        return error_usage("-o - would write a binary file to the terminal");
    struct error *error = collect(invocation);
    if (error && error->kind == ERROR_CANCELLED)
        return error_hint(error, "No dump was saved. The process finishes any walk that it has "
                                 "begun, and then carries on.");
    return error;
}

const struct command heap_collect_command = {
    .name = "heap collect",
    .operands = "TARGET",
    .summary = "Dump the heap of a running process to a .gcdump file",
    .examples = "clrlens heap collect -p 1234\n"
                "clrlens heap collect -n Shop -o shop.gcdump\n"
                "clrlens heap collect --duration 1m -- dotnet Shop.dll",
    .details = "Where the process can be forked it is paused for milliseconds, and otherwise for a "
               "full collection and a heap walk. The dump holds the live objects' types, sizes and "
               "references, but none of their contents. If events were lost, it is saved, marked "
               "as incomplete, and the exit code is 3.",
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
