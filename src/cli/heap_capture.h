/* The heap of a live process, for every command that takes one. */
#pragma once

#include "capture/eventpipe/heap_walk.h"
#include "cli/target.h"
#include "model/heap_graph.h"

enum heap_route {
    ROUTE_AUTO,
    ROUTE_AGENT,
    ROUTE_EVENTPIPE
};

struct heap_capture_settings {
    struct target_settings target;
    enum heap_route route;
    struct heap_walk_options walk;
    bool is_verbose;
    const char *output_directory; /* a place to spool in besides the usual ones; may be NULL */
};

/* The target's flags, and --via, --buffersize, --force and --verbose. */
extern const struct flag heap_capture_flags[];

/*
 * Fills an empty graph, which the caller deinitialises even if this fails, and warns if it is
 * incomplete. Until it returns, the caller should let interrupts cancel the observer.
 */
MUST_USE struct error *heap_capture(const struct heap_capture_settings *settings,
                                    struct target *target, struct heap_graph *graph);
