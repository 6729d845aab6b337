/* The HEAP operand: a .gcdump, a core, a trace that holds a heap walk, or a live process. */
#pragma once

#include "cli/command.h"
#include "jobs/heap_capture.h"
#include "jobs/heap_input.h"

struct heap_settings {
    struct heap_capture_settings capture;
    bool is_verbose;
};

static inline bool heap_target_is_given(const struct heap_settings *settings,
                                        const struct invocation *invocation)
{
    return invocation->arguments.launch || target_is_given(&settings->capture.live.target);
}

/* Beside a file, --pid picks one of the processes in it. */
static inline uint32_t heap_picked_pid(const struct heap_settings *settings)
{
    const struct pid_list *pids = &settings->capture.live.target.pids;

    return pids->count > 0 ? (uint32_t)pids->items[0] : ANY_PID;
}

/* Gives the path of the file, or NULL for a process. */
MUST_USE struct error *choose_core_or_process(const struct invocation *invocation,
                                              const struct heap_settings *settings,
                                              const char **path);

MUST_USE struct error *heap_operand_open_core(struct snapshot_input *input, const char *path,
                                              const struct heap_settings *settings,
                                              struct invocation *invocation);

/* heap_connect(), for a command that takes the heap itself. */
MUST_USE struct error *heap_operand_connect(struct live **live,
                                            const struct heap_settings *settings,
                                            struct invocation *invocation);

/*
 * Fills an empty graph from the process that the settings name, or else from the file of the first
 * operand. The caller deinitialises it even if this fails.
 */
MUST_USE struct error *heap_load(struct invocation *invocation,
                                 const struct heap_settings *settings, struct heap_graph *graph);

/* That, and then rooted_heap_find_roots(). */
MUST_USE struct error *rooted_heap_load(struct rooted_heap *heap, struct invocation *invocation,
                                        const struct heap_settings *settings);

typedef struct error *contents_work(struct invocation *invocation, struct snapshot_input *input);

/* Opens the core, or takes a snapshot of the process, for as long as the work takes. */
MUST_USE struct error *heap_with_contents(struct invocation *invocation,
                                          const struct heap_settings *settings,
                                          contents_work *work);
