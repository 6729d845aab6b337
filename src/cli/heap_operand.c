#include "cli/heap_operand.h"

#include "cli/console.h"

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

struct error *heap_load(struct invocation *invocation, const struct heap_settings *settings,
                        struct heap_graph *graph)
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
            "Name either a .gcdump or .nettrace file, or a process with -p PID.");
    if (is_live)
        return load_process(settings, invocation, graph);
    if (settings->capture.live.duration)
        return error_usage("--duration needs a command after '--'");
    return heap_load_file(operands->items[0], heap_picked_pid(settings), &settings->capture.symbols,
                          invocation->observer, graph);
}

struct error *rooted_heap_load(struct rooted_heap *heap, struct invocation *invocation,
                               const struct heap_settings *settings)
{
    TRY(heap_load(invocation, settings, &heap->graph));
    return rooted_heap_find_roots(heap, invocation->observer);
}
