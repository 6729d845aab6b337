#include "jobs/info.h"

#include "analysis/heap/builder.h"
#include "analysis/overview.h"
#include "base/units.h"
#include "clr/os_events.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/heap_input.h"

#define SHARED_RUNTIME "/Microsoft.NETCore.App/"

enum fact {
    FORMAT,
    VERSION,
    ARCHIVE,
    COMPLETE,
    START,
    DURATION,
    PROCESSES,
    PID,
    COMMAND_LINE,
    RUNTIME,
    MACHINE,
    SYSTEM,
    ARCHITECTURE,
    PROCESSORS,
    EVENTS,
    LOST_EVENTS,
    DAMAGED_PARTS,
    CUT_SHORT,
    OBJECTS,
    REFERENCES,
    BYTES,
    RESIDENT_BYTES,
    PAUSE,
    TOOL,
    THREADS,
    SIGNAL,
    FACT_COUNT
};

static const struct column columns[FACT_COUNT] = {
    [FORMAT] = {"format", COLUMN_TEXT},
    [VERSION] = {"version", COLUMN_ID},
    [ARCHIVE] = {"archive", COLUMN_TEXT},
    [COMPLETE] = {"complete", COLUMN_TEXT},
    [START] = {"start", COLUMN_TEXT},
    [DURATION] = {"duration_ms", COLUMN_DURATION},
    [PROCESSES] = {"processes", COLUMN_COUNT},
    [PID] = {"pid", COLUMN_ID},
    [COMMAND_LINE] = {"command", COLUMN_TEXT},
    [RUNTIME] = {"runtime", COLUMN_TEXT},
    [MACHINE] = {"machine", COLUMN_TEXT},
    [SYSTEM] = {"os", COLUMN_TEXT},
    [ARCHITECTURE] = {"architecture", COLUMN_TEXT},
    [PROCESSORS] = {"processors", COLUMN_COUNT},
    [EVENTS] = {"events", COLUMN_COUNT},
    [LOST_EVENTS] = {"lost_events", COLUMN_COUNT},
    [DAMAGED_PARTS] = {"damaged_parts", COLUMN_COUNT, COLUMN_HIDDEN},
    [CUT_SHORT] = {"cut_short", COLUMN_TEXT, COLUMN_HIDDEN},
    [OBJECTS] = {"objects", COLUMN_COUNT},
    [REFERENCES] = {"references", COLUMN_COUNT},
    [BYTES] = {"bytes", COLUMN_BYTES},
    [RESIDENT_BYTES] = {"resident_bytes", COLUMN_BYTES},
    [PAUSE] = {"pause_ms", COLUMN_DURATION},
    [TOOL] = {"tool", COLUMN_TEXT},
    [THREADS] = {"threads", COLUMN_COUNT},
    [SIGNAL] = {"signal", COLUMN_TEXT},
};

static const struct table_spec spec = {"info", "files", TABLE_COLUMNS(columns), TABLE_RECORD};

/* The row, where null means unknown, and all that it borrows from. */
struct facts {
    struct value cells[FACT_COUNT];
    struct human start;
    struct catalog catalog;
    struct overview overview;
    struct heap_graph graph;
    struct snapshot_input core;
};

static void facts_deinit(struct facts *facts)
{
    catalog_deinit(&facts->catalog);
    overview_deinit(&facts->overview);
    heap_graph_deinit(&facts->graph);
    snapshot_input_deinit(&facts->core);
}

static struct value unless_zero(uint64_t number)
{
    return number ? value_uint(number) : value_null();
}

static struct value unless_empty(const char *text)
{
    return value_text(text && *text ? text : NULL);
}

static void set_start(struct facts *facts, int64_t utc)
{
    facts->start = human_date(utc);
    facts->cells[START] = value_text(utc > 0 ? facts->start.text : NULL);
}

static void set_heap_totals(struct facts *facts)
{
    const struct heap_graph *graph = &facts->graph;
    struct gcdump_totals totals = gcdump_totals(graph);

    facts->cells[OBJECTS] = value_uint(totals.objects);
    facts->cells[REFERENCES] = value_uint(totals.references);
    facts->cells[BYTES] = value_uint(graph->bytes);
    if (graph->origin.pause > 0)
        facts->cells[PAUSE] = value_milliseconds(graph->origin.pause);
}

static struct error *describe_dump(struct data_file *file, struct observer *observer,
                                   struct facts *facts)
{
    const struct heap_origin *origin = &facts->graph.origin;
    struct value *cells = facts->cells;

    TRY(heap_read(file, ANY_PID, NULL, observer, &facts->graph));
    cells[FORMAT] = value_text("gcdump");
    cells[COMPLETE] = value_bool(!facts->graph.why_incomplete);
    cells[PID] = unless_zero(origin->pid);
    cells[COMMAND_LINE] = unless_empty(origin->process_name);
    cells[MACHINE] = unless_empty(origin->machine_name);
    cells[LOST_EVENTS] = unless_zero(origin->lost_events);
    cells[RESIDENT_BYTES] = unless_zero(origin->resident_bytes);
    cells[TOOL] = unless_empty(origin->tool);
    set_start(facts, origin->time_utc);
    set_heap_totals(facts);
    return NULL;
}

/* A shared runtime's folder is named for its version. */
static struct value runtime_version(struct memory *memory)
{
    struct runtime_image image;
    CLEANUP(error_cleanup) struct error *error = runtime_image_find(memory, &image);
    const char *folder = error ? NULL : strstr(image.path, SHARED_RUNTIME);

    if (!folder)
        return value_null();
    folder += strlen(SHARED_RUNTIME);
    return value_text(arena_copy(&memory->texts, folder, strcspn(folder, "/")));
}

/* What the notes tell is worth showing even if the heap cannot be read. */
static struct error *describe_core(struct data_file *file, const struct symbol_settings *symbols,
                                   struct observer *observer, struct facts *facts)
{
    struct value *cells = facts->cells;

    TRY(snapshot_input_open_memory(&facts->core, file, symbols));

    struct memory *memory = facts->core.memory;
    struct error *error = snapshot_input_open_runtime(&facts->core, observer)
                              ?: heap_read_contents(&facts->core, &facts->graph);
    if (error_is(error, ERROR_CANCELLED) || error_is(error, ERROR_NO_MEMORY))
        return error;
    cells[FORMAT] = value_text("core");
    /* Without the means to read the heap, it is not known whether that is whole. */
    cells[COMPLETE] = value_if(memory->why_incomplete || !error_is(error, ERROR_REFUSED),
                               value_bool(!error && !facts->graph.why_incomplete));
    cells[CUT_SHORT] = value_bool(memory->why_incomplete);
    cells[PID] = unless_zero((uint32_t)memory->pid);
    cells[COMMAND_LINE] = unless_empty(memory->process_name);
    cells[RUNTIME] = runtime_version(memory);
    cells[THREADS] = unless_zero(memory->threads.count);
    cells[SIGNAL] = value_text(memory->signal ? sigdescr_np(memory->signal) : NULL);
    if (!error)
        set_heap_totals(facts);
    notify_error(observer, error);
    return NULL;
}

static void set_trace_facts(struct facts *facts, const struct source_info *info,
                            const struct catalog *catalog)
{
    const struct overview *overview = &facts->overview;
    struct value *cells = facts->cells;

    cells[FORMAT] = value_text(info->format);
    cells[VERSION] = unless_zero(info->version);
    cells[COMPLETE] = value_bool(source_is_complete(info) && !facts->graph.why_incomplete);
    cells[DURATION] = value_milliseconds(overview->last_time);
    cells[PROCESSES] = value_uint(catalog->processes.count);
    cells[COMMAND_LINE] = value_text(overview->command);
    if (catalog->processes.count == 1) {
        cells[PID] = unless_zero(catalog_pid(catalog, 0));
        cells[COMMAND_LINE] = value_text(overview->command ?: catalog->processes.items[0].name);
    }
    cells[RUNTIME] = value_text(overview->runtime);
    cells[SYSTEM] = value_text(overview->system);
    cells[ARCHITECTURE] = value_text(overview->architecture);
    cells[PROCESSORS] = unless_zero(info->processors);
    cells[EVENTS] = value_uint(overview->events);
    cells[LOST_EVENTS] = value_uint(info->lost_events);
    cells[DAMAGED_PARTS] = value_uint(info->damaged_parts);
    cells[CUT_SHORT] = value_bool(info->is_cut);
    set_start(facts, info->start_utc);
}

/* One pass serves for the events and for a heap walk among them, so a pipe needs no copy. */
static struct error *describe_trace(struct trace_files *files, struct observer *observer,
                                    struct facts *facts)
{
    struct catalog *catalog = &facts->catalog;
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(heap_builder_cleanup) struct heap_builder *builder = NULL;
    CLEANUP(source_cleanup) struct source *source = NULL;
    struct source_options options = {catalog, observer, .any_order = true, .without_stacks = true};

    TRY(overview_subscribe(&facts->overview, &dispatcher));
    TRY(os_learn_process_names(catalog, &dispatcher));
    TRY(heap_builder_create(&dispatcher, &builder));
    TRY(trace_files_events(files, &options, &source));
    TRY(trace_files_blame(files, dispatch_all(&dispatcher, source)));
    trace_files_warn(files, source, observer);
    if (heap_builder_progress(builder).objects > 0) {
        TRY(heap_builder_finish(builder, catalog, &source->info, &facts->graph));
        heap_warn_of_limits(files->count == 1 ? files->files->name : "the heap walk", &facts->graph,
                            observer);
        set_heap_totals(facts);
    }
    set_trace_facts(facts, &source->info, catalog);
    return NULL;
}

struct error *describe_files(const struct words *paths, const struct file_settings *settings,
                             const struct symbol_settings *symbols, struct table *table,
                             struct observer *observer)
{
    CLEANUP(trace_files_deinit) struct trace_files files = {0};
    CLEANUP(facts_deinit) struct facts facts = {0};
    struct trace_files_request request = {paths, settings, READ_ONCE, &facts.catalog, observer};

    TRY(trace_files_open(&files, &request));
    TRY(data_file_has_events(files.files)  ? describe_trace(&files, observer, &facts)
        : files.files->format == FILE_CORE ? describe_core(files.files, symbols, observer, &facts)
                                           : describe_dump(files.files, observer, &facts));
    facts.cells[ARCHIVE] = value_text(files.count == 1 ? files.files->archive : NULL);
    TRY(table_begin(table, &spec));
    TRY(table_row(table, facts.cells));
    return table_end(table);
}
