/* The HEAP operand: a .gcdump, a trace that holds a heap walk, or a live process. */
#pragma once

#include "cli/command.h"
#include "model/heap_graph.h"

/* The flags that name a live process, for a command's table: {.group = heap_flags, .offset}. */
struct heap_settings {
    int unused;
};

extern const struct flag heap_flags[];

/*
 * Each of these fills an empty graph, which the caller deinitialises even if it fails, and warns
 * if the heap is incomplete or sampled.
 */

/* The process that the settings name, or else the file of the first operand. */
MUST_USE struct error *heap_load(const struct invocation *invocation,
                                 const struct heap_settings *settings, struct heap_graph *graph);

MUST_USE struct error *heap_load_file(const char *path, struct observer *observer,
                                      struct heap_graph *graph);
