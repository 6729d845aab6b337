/* The HEAP operand: a .gcdump, a trace that holds a heap walk, or a live process. */
#pragma once

#include "cli/command.h"
#include "formats/open.h"
#include "session/heap_capture.h"

/* The flags that name a live process, for a command's table: {.group = heap_flags, .offset}. */
struct heap_settings {
    struct heap_capture_settings capture;
};

extern const struct flag heap_flags[];

enum {
    ANY_PID = 0
};

/* Beside a file, --pid picks one of the processes in it. */
static inline uint32_t heap_picked_pid(const struct heap_settings *settings)
{
    const struct pid_list *pids = &settings->capture.live.target.pids;

    return pids->count > 0 ? (uint32_t)pids->items[0] : ANY_PID;
}

/*
 * Each of these fills an empty graph, which the caller deinitialises even if it fails, and warns
 * if the heap is incomplete or sampled.
 */

/* The process that the settings name, or else the file of the first operand. */
MUST_USE struct error *heap_load(struct invocation *invocation,
                                 const struct heap_settings *settings, struct heap_graph *graph);

MUST_USE struct error *heap_load_file(const char *path, uint32_t pid, struct observer *observer,
                                      struct heap_graph *graph);

/* The same, for a file that is open. */
MUST_USE struct error *heap_read(struct data_file *file, uint32_t pid, struct observer *observer,
                                 struct heap_graph *graph);

/* That warning alone, for a graph that was built another way. */
void heap_warn_of_limits(const char *name, const struct heap_graph *graph,
                         struct observer *observer);
