/* Where a heap comes from, and where it goes. */
#include "api/heap.h"

#include <inttypes.h>

#include "api/arguments.h"
#include "api/errors.h"
#include "api/relay.h"
#include "formats/gcdump/gcdump.h"
#include "jobs/heap_capture.h"

void clrlens_heap_free(struct clrlens_heap *heap)
{
    if (!heap)
        return;
    dominator_tree_deinit(&heap->tree);
    root_set_deinit(&heap->roots);
    heap_graph_deinit(&heap->graph);
    free(heap);
}

static void heap_cleanup(struct clrlens_heap **heap)
{
    clrlens_heap_free(*heap);
}

static struct clrlens_heap *described(struct clrlens_heap *heap)
{
    const struct heap_graph *graph = &heap->graph;
    const struct heap_origin *origin = &graph->origin;

    heap->info = (struct clrlens_heap_info){
        .objects = heap_object_count(graph),
        .references = heap_reference_count(graph),
        .bytes = graph->bytes,
        .root_nodes = gcdump_totals(graph).root_nodes,
        .pid = (pid_t)origin->pid,
        .process_name = origin->process_name ?: "",
        .time_utc_ns = origin->time_utc,
        .pause_ns = origin->pause,
        .resident_bytes = origin->resident_bytes,
        .why_incomplete = graph->why_incomplete,
        .is_sampled = origin->count_multiplier > 1 || origin->size_multiplier > 1,
        .has_garbage = origin->has_garbage,
    };
    return heap;
}

const struct clrlens_heap_info *clrlens_heap_get_info(const struct clrlens_heap *heap)
{
    return &heap->info;
}

static struct error *take_collect_options(struct heap_capture_settings *settings, pid_t pid,
                                          const struct clrlens_collect_options *given)
{
    static const enum heap_route routes[] = {
        [CLRLENS_VIA_AUTO] = ROUTE_AUTO,
        [CLRLENS_VIA_AGENT] = ROUTE_AGENT,
        [CLRLENS_VIA_EVENTPIPE] = ROUTE_EVENTPIPE,
        [CLRLENS_VIA_SNAPSHOT] = ROUTE_SNAPSHOT,
    };
    struct clrlens_collect_options options;

    TRY(take_options(&options, sizeof(options), given));
    TRY(check_flags(options.flags, CLRLENS_COLLECT_FORCE));
    if (options.via >= ARRAY_SIZE(routes))
        return error_usage("there is no route %" PRIu64, options.via);
    if (options.buffersize > 0 && options.buffersize < MB)
        return error_usage("a buffer of %" PRIu64 " bytes is less than 1 MB", options.buffersize);
    settings->route = routes[options.via];
    settings->walk.buffer_bytes = options.buffersize;
    settings->walk.is_forced = options.flags & CLRLENS_COLLECT_FORCE;
    settings->output_directory = is_given(options.scratch) ? options.scratch : NULL;
    take_symbols(&settings->symbols, options.symbols, NULL, NULL);
    return take_other_process(&settings->live.target, pid, options.timeout_ms);
}

static struct error *collect(pid_t pid, const struct clrlens_collect_options *options,
                             struct relay relay, struct clrlens_heap **collected)
{
    struct caller caller = {&relay.observer};
    CLEANUP(free_pointer) struct heap_capture_settings *settings = NULL;
    CLEANUP(heap_cleanup) struct clrlens_heap *heap = NULL;
    CLEANUP(live_cleanup) struct live *live = NULL;

    TRY_ALLOC(settings = calloc(1, sizeof(*settings)));
    TRY_ALLOC(heap = calloc(1, sizeof(*heap)));
    TRY(take_collect_options(settings, pid, options));
    settings->progress = &relay.progress;
    TRY(observer_check(&relay.observer));
    TRY(heap_connect(&live, settings, &caller));
    TRY(heap_capture(settings, live, &heap->graph));
    TRY(observer_check(&relay.observer));
    *collected = described(TAKE(heap));
    return NULL;
}

struct clrlens_error *clrlens_heap_collect(pid_t pid, const struct clrlens_collect_options *options,
                                           struct clrlens_observer *observer,
                                           struct clrlens_heap **heap)
{
    IN_C_LOCALE;
    *heap = NULL;
    return publish(collect(pid, options, relay_to(observer, outer_locale), heap));
}

static struct error *load(const char *path, const struct clrlens_load_options *given,
                          struct relay relay, struct clrlens_heap **loaded)
{
    CLEANUP(heap_cleanup) struct clrlens_heap *heap = NULL;
    struct clrlens_load_options options;
    struct symbol_settings symbols = {0};

    TRY(take_options(&options, sizeof(options), given));
    TRY(take_path(&path));
    if (options.pid > INT32_MAX)
        return error_usage("%" PRIu64 " is not a process id", options.pid);
    TRY(observer_check(&relay.observer));
    TRY_ALLOC(heap = calloc(1, sizeof(*heap)));
    take_symbols(&symbols, options.symbols, NULL, options.dac);
    TRY(heap_load_file(path, (uint32_t)options.pid, &symbols, &relay.observer, &heap->graph));
    TRY(observer_check(&relay.observer));
    *loaded = described(TAKE(heap));
    return NULL;
}

struct clrlens_error *clrlens_heap_load(const char *path,
                                        const struct clrlens_load_options *options,
                                        struct clrlens_observer *observer,
                                        struct clrlens_heap **heap)
{
    IN_C_LOCALE;
    *heap = NULL;
    return publish(load(path, options, relay_to(observer, outer_locale), heap));
}

static struct error *save(const struct heap_graph *graph, const char *path, struct relay relay)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};

    TRY(take_path(&path));
    TRY(observer_check(&relay.observer));
    TRY(outfile_init(&file, path));
    TRY(gcdump_write(graph, &relay.observer, &file));
    return outfile_publish(&file);
}

struct clrlens_error *clrlens_heap_save(const struct clrlens_heap *heap, const char *path,
                                        struct clrlens_observer *observer)
{
    IN_C_LOCALE;
    return publish(save(&heap->graph, path, relay_to(observer, outer_locale)));
}
