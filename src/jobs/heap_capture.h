/* The heap of a live process, by whichever route can be had. */
#pragma once

#include "analysis/heap/builder.h"
#include "capture/eventpipe/heap_walk.h"
#include "jobs/pause_budget.h"
#include "model/heap_graph.h"
#include "session/live.h"

enum heap_route {
    ROUTE_AUTO,
    ROUTE_AGENT,
    ROUTE_EVENTPIPE,
    ROUTE_SNAPSHOT,
    ROUTE_ETW
};

struct heap_capture_settings {
    struct live_settings live; /* only its target and its duration are set */
    enum heap_route route;
    struct heap_walk_options walk;
    struct symbol_settings symbols;
    const char *output_directory;   /* a place to spool in besides the usual ones; may be NULL */
    struct heap_progress *progress; /* if set, it is kept up to date */
    struct pause_budget *pauses;    /* may be NULL */
};

/* Finds the process or launches the command. From here on, interrupts cancel the observer. */
MUST_USE struct error *heap_connect(struct live **live,
                                    const struct heap_capture_settings *settings,
                                    struct caller *caller);

/* Lets a launched command run for the duration, or else to its exit. Any other is ready at once. */
MUST_USE struct error *heap_await_moment(const struct heap_capture_settings *settings,
                                         struct live *live);

/*
 * Fills an empty graph, which the caller deinitialises even if this fails, and warns if it is
 * incomplete. A launched command first runs for the duration, and is ended afterwards.
 */
MUST_USE struct error *heap_capture(const struct heap_capture_settings *settings, struct live *live,
                                    struct heap_graph *graph);

/* After other work than heap_capture(): ends a launched command, and tells of a target's death. */
MUST_USE struct error *heap_conclude(struct live *live, struct error *outcome);
