#include "jobs/heap_input.h"

#include <assert.h>
#include <inttypes.h>

#include "analysis/heap/builder.h"
#include "analysis/heap/type_names.h"
#include "base/units.h"
#include "base/wording.h"
#include "capture/process/resident.h"
#include "clr/providers.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/aot_heap.h"
#include "symbols/native/aot_heap.h"
#include "symbols/owners/heap_owners.h"

static struct error *read_dump(struct data_file *file, const struct symbol_settings *symbols,
                               struct observer *observer, struct heap_graph *graph)
{
    CLEANUP(locator_deinit) struct locator locator = {symbols};
    struct input *input;

    TRY(data_file_bytes(file, &input));
    TRY(error_context(gcdump_read(input, observer, graph), "%s", file->name));
    TRY(heap_assign_owners(graph, &locator));
    return heap_name_from_symbols(graph, &locator, -1);
}

static struct error *read_core(struct data_file *file, const struct symbol_settings *symbols,
                               struct observer *observer, struct heap_graph *graph)
{
    CLEANUP(snapshot_input_deinit) struct snapshot_input input = {0};

    TRY(snapshot_input_open_core(&input, file, symbols, observer));
    return snapshot_input_graph(&input, KEEP_HEAP, graph);
}

/* The processes of a trace that have a heap walk. */
struct walkers {
    const struct catalog *catalog;
    struct map seen;
    struct buffer pids; /* as a list for a message */
};

static void walkers_deinit(struct walkers *walkers)
{
    map_deinit(&walkers->seen);
    buffer_deinit(&walkers->pids);
}

static struct error *on_objects(void *context, const struct event *event,
                                const struct value *fields)
{
    struct walkers *walkers = context;
    const struct process_identity *process = &walkers->catalog->processes.items[event->process];

    (void)fields;
    if (map_find(&walkers->seen, event->process))
        return NULL;
    buffer_printf(&walkers->pids, "%s%u", walkers->seen.count > 0 ? ", " : "", process->pid);
    if (process->name)
        buffer_printf(&walkers->pids, " (%s)", process->name);
    return map_put(&walkers->seen, event->process, 0);
}

/* Dispatches the events of one process, or with ANY_PID of all. Loss may be of no known process. */
static struct error *dispatch_process(struct dispatcher *dispatcher, struct source *source,
                                      uint32_t pid, struct walkers *walkers,
                                      const struct observer *observer)
{
    static const struct subscription subscriptions[] = {{CLR_RUNTIME, "GCBulkNode", on_objects},
                                                        {0}};
    CLEANUP(dispatcher_deinit) struct dispatcher all = {0};
    const struct event *event;

    TRY(dispatcher_subscribe(&all, subscriptions, walkers));
    for (;;) {
        TRY(observer_check(observer));
        TRY(source_next(source, &event));
        if (!event)
            return NULL;
        TRY(dispatch(&all, event));
        uint32_t owner = catalog_pid(walkers->catalog, event->process);
        if (pid == ANY_PID || owner == pid || owner == 0)
            TRY(dispatch(dispatcher, event));
    }
}

static struct error *read_walk(struct data_file *file, uint32_t pid,
                               const struct symbol_settings *symbols, struct observer *observer,
                               struct heap_graph *graph)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(heap_builder_cleanup) struct heap_builder *builder = NULL;
    CLEANUP(source_cleanup) struct source *source = NULL;
    CLEANUP(walkers_deinit) struct walkers walkers = {&catalog};
    struct source_options options = {&catalog, observer, .any_order = true, .without_stacks = true};

    TRY(heap_builder_create(&dispatcher, &builder));
    heap_builder_locator(builder)->settings = symbols;
    TRY(data_file_events(file, &options, &source));
    TRY(error_context(dispatch_process(&dispatcher, source, pid, &walkers, observer), "%s",
                      file->name));

    struct heap_progress progress = heap_builder_progress(builder);
    if (progress.objects == 0 && pid != ANY_PID && walkers.seen.count > 0)
        return error_new("%s holds no heap walk of process %u, only of %s", file->name, pid,
                         buffer_string(&walkers.pids));
    if (progress.objects == 0) {
        warn_if_incomplete(observer, file->name, &source->info);
        return error_hint(error_new("%s holds no heap walk", file->name),
                          reword("Take a heap dump with 'clrlens heap collect'."));
    }
    TRY(heap_builder_finish(builder, &catalog, &source->info, graph));
    TRY(heap_name_from_symbols(graph, heap_builder_locator(builder), -1));
    /* A whole walk may still have lost the names that come before and after it. */
    if (!graph->why_incomplete)
        warn_if_incomplete(observer, file->name, &source->info);
    if (pid == ANY_PID && walkers.seen.count > 1)
        notify(observer, NOTICE_WARNING,
               reword("%s holds heap walks of processes %s; this is that of %u. Pick another by "
                      "its pid."),
               file->name, buffer_string(&walkers.pids), graph->origin.pid);
    else if (progress.walks > 1 && graph->origin.gc_number > 0)
        notify(observer, NOTICE_INFO, "%s holds %u heap walks; this is that of GC %u.", file->name,
               progress.walks, graph->origin.gc_number);
    return NULL;
}

void heap_warn_of_limits(const char *name, const struct heap_graph *graph,
                         struct observer *observer)
{
    const struct heap_origin *origin = &graph->origin;
    uint32_t unnamed = heap_count_unnamed_types(graph);

    if (graph->why_incomplete)
        notify(observer, NOTICE_WARNING,
               "%s is incomplete: %s. Objects and references may be missing.", name,
               graph->why_incomplete);
    if (origin->count_multiplier > 1 || origin->size_multiplier > 1)
        notify(observer, NOTICE_WARNING,
               "%s is a sample, and is shown unscaled: the heap had %.1f times as many objects "
               "and %.1f times as many bytes.",
               name, origin->count_multiplier, origin->size_multiplier);
    if (unnamed > 0 && origin->image.base)
        aot_heap_warn_of_missing_names(graph, observer);
    else if (unnamed > 0)
        notify(observer, NOTICE_WARNING, "%s lacks the name of %s type%s.", name,
               human_count(unnamed).text, plural(unnamed));
    if (origin->has_garbage)
        notify(observer, NOTICE_WARNING,
               "%s holds no walk after a full GC, so dead objects are counted too.", name);
}

struct error *heap_read(struct data_file *file, uint32_t pid, const struct symbol_settings *symbols,
                        struct observer *observer, struct heap_graph *graph)
{
    TRY(data_file_has_events(file)  ? read_walk(file, pid, symbols, observer, graph)
        : file->format == FILE_CORE ? read_core(file, symbols, observer, graph)
                                    : read_dump(file, symbols, observer, graph));
    if (pid != ANY_PID && graph->origin.pid != 0 && graph->origin.pid != pid)
        return error_new("%s is the heap of process %u, not of %u", file->name, graph->origin.pid,
                         pid);
    heap_warn_of_limits(file->name, graph, observer);
    return NULL;
}

struct error *heap_read_contents(struct snapshot_input *input, struct heap_graph *graph)
{
    TRY(snapshot_input_graph(input, KEEP_HEAP, graph));
    if (input->memory->is_live)
        process_divide_resident(input->memory->pid, graph);
    heap_warn_of_limits(input->name, graph, input->snapshot->observer);
    return NULL;
}

struct error *heap_load_file(const char *path, uint32_t pid, const struct symbol_settings *symbols,
                             struct observer *observer, struct heap_graph *graph)
{
    CLEANUP(data_file_deinit) struct data_file file = {0};

    TRY(data_file_open(&file, path, READ_ONCE));
    return heap_read(&file, pid, symbols, observer, graph);
}

struct error *rooted_heap_find_roots(struct rooted_heap *heap, struct observer *observer)
{
    TRY(root_set_init(&heap->roots, &heap->graph, observer));

    uint32_t count = heap->roots.unreachable_count;
    if (heap->graph.why_incomplete && count > 0) {
        notify(observer, NOTICE_WARNING,
               "no root leads to %s of its objects (%s); they are shown as " UNREACHABLE_LABEL,
               human_count(count).text, human_bytes(heap->roots.unreachable_bytes).text);
    }
    return NULL;
}

void rooted_heap_deinit(struct rooted_heap *heap)
{
    assert(!heap->roots.graph || heap->roots.graph == &heap->graph); /* it has not been moved */
    root_set_deinit(&heap->roots);
    heap_graph_deinit(&heap->graph);
}

struct error *find_object_at(const struct heap_graph *graph, uint64_t address, uint32_t *object)
{
    *object = heap_find_object(graph, address);
    if (*object != NO_OBJECT)
        return NULL;
    return error_hint(error_new("no object starts at 0x%" PRIx64, address),
                      "Objects move, so an address holds only within the dump that gave it.");
}

struct error *heap_select_objects(const struct heap_graph *graph, const char *type,
                                  uint64_t address, bool **is_wanted)
{
    uint32_t object;

    if (type)
        return heap_match_objects(graph, type, is_wanted);
    TRY(find_object_at(graph, address, &object));
    TRY_ALLOC(*is_wanted = calloc(heap_object_count(graph), sizeof(**is_wanted)));
    (*is_wanted)[object] = true;
    return NULL;
}
