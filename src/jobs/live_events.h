/* Feeds a trace_input from a live TARGET, for commands that show events as they come. */
#pragma once

#include "base/pin.h"
#include "capture/record/type_filter.h"
#include "jobs/trace_input.h"
#include "session/backends/perf.h"
#include "session/live.h"

/* Zero-initialised, it may be deinitialised. */
struct live_events {
    struct live *live;
    struct plan plan;
    struct caller *caller;
    struct type_filter type_filter;
    struct source source;
    struct trace_input *input;
    bool never_waits; /* the source then gives AGAIN, and may be asked again after a wait */
    struct pin pin;
};

/*
 * Enables what the live flags ask for, and what the filter flags name. The input's `source` gives
 * only those events, and borrows this. Its `log` is flushed whenever the process goes quiet.
 * `kernel` is only for ETW, and otherwise may be NULL.
 */
MUST_USE struct error *live_events_init(struct live_events *events, struct trace_input *input,
                                        const struct trace_settings *filters,
                                        const struct live_settings *settings,
                                        const struct kernel_settings *kernel,
                                        struct caller *caller);

/* Do this before the input's own. */
void live_events_deinit(struct live_events *events);

/* After the last event. */
void live_events_finish(struct live_events *events);
