#include "cli/heap_operand.h"

#include "cli/console.h"
#include "jobs/live_snapshot.h"

struct error *heap_operand_connect(struct live **live, const struct heap_settings *settings,
                                   struct invocation *invocation)
{
    console_set_verbose(settings->is_verbose);
    return heap_connect(live, &settings->capture, &invocation->caller);
}

static struct error *load_process(const struct heap_settings *settings,
                                  struct invocation *invocation, struct heap_graph *graph)
{
    CLEANUP(live_cleanup) struct live *live = NULL;

    TRY(heap_operand_connect(&live, settings, invocation));
    TRY(heap_capture(&settings->capture, live, graph));
    console_release_interrupts(); /* the analysis has nothing to clean up */
    return NULL;
}

/* Gives the path of the file, or NULL for a process. */
static struct error *choose_source(const struct invocation *invocation,
                                   const struct heap_settings *settings, const char **path)
{
    const struct words *operands = &invocation->arguments.operands;
    const struct target_settings *target = &settings->capture.live.target;
    bool is_live = operands->count == 0
                       ? heap_target_is_given(settings, invocation)
                       : invocation->arguments.launch || target->name || target->port;

    if (operands->count > 0 && target->pids.count > 1)
        return error_usage("a heap is of one process, so give one --pid");
    if (is_live == (operands->count > 0))
        return error_hint(
            error_usage(is_live ? "a file and a process are both given" : "no heap is given"),
            "Name either a .gcdump, core or .nettrace file, or a process with -p PID.");
    if (!is_live && settings->capture.live.duration)
        return error_usage("--duration needs a command after '--'");
    *path = is_live ? NULL : operands->items[0];
    return NULL;
}

struct error *choose_core_or_process(const struct invocation *invocation,
                                     const struct heap_settings *settings, const char **path)
{
    if (invocation->arguments.operands.count == 0 && !heap_target_is_given(settings, invocation))
        return error_hint(error_usage("no process or core is given"),
                          "Name a core, or a process with -p PID.");
    return choose_source(invocation, settings, path);
}

struct error *heap_load(struct invocation *invocation, const struct heap_settings *settings,
                        struct heap_graph *graph)
{
    const char *path;

    TRY(choose_source(invocation, settings, &path));
    if (!path)
        return load_process(settings, invocation, graph);
    return heap_load_file(path, heap_picked_pid(settings), &settings->capture.symbols,
                          invocation->observer, graph);
}

struct error *rooted_heap_load(struct rooted_heap *heap, struct invocation *invocation,
                               const struct heap_settings *settings)
{
    TRY(heap_load(invocation, settings, &heap->graph));
    return rooted_heap_find_roots(heap, invocation->observer);
}

static struct error *work_on_process(struct invocation *invocation,
                                     const struct heap_settings *settings, contents_work *work)
{
    CLEANUP(live_cleanup) struct live *live = NULL;
    struct snapshot_input input = {0};

    TRY(heap_operand_connect(&live, settings, invocation));
    TRY(heap_await_moment(&settings->capture, live));
    struct error *error = live_snapshot_open(&settings->capture, live_target(live), &input)
                              ?: work(invocation, &input);
    snapshot_input_deinit(&input);
    return heap_conclude(live, error);
}

struct error *heap_operand_open_core(struct snapshot_input *input, const char *path,
                                     const struct heap_settings *settings,
                                     struct invocation *invocation)
{
    CLEANUP(data_file_deinit) struct data_file file = {0};

    console_set_verbose(settings->is_verbose);
    TRY(data_file_open(&file, path, READ_ONCE));
    return snapshot_input_open_core(input, &file, &settings->capture.symbols, invocation->observer);
}

struct error *heap_with_contents(struct invocation *invocation,
                                 const struct heap_settings *settings, contents_work *work)
{
    CLEANUP(snapshot_input_deinit) struct snapshot_input input = {0};
    const char *path;

    TRY(choose_source(invocation, settings, &path));
    if (!path)
        return work_on_process(invocation, settings, work);
    TRY(heap_operand_open_core(&input, path, settings, invocation));
    return work(invocation, &input);
}
