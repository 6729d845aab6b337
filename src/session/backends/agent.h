/*
 * Samples allocations through the agent. Its own session gets no rundown, so EventPipe's runs
 * beside it for the names of methods. Where the agent cannot load, EventPipe takes the samples too.
 */
#pragma once

#include "session/backend.h"

enum sampling_route {
    SAMPLE_VIA_ANY,
    SAMPLE_VIA_AGENT,
    SAMPLE_VIA_EVENTPIPE,
};

struct sampling_settings {
    bool is_asked_for;
    enum sampling_route via;
    bool wants_native;
    bool is_exact;
    bool samples_malloc; /* in place of the managed heap; it takes the agent, and walks nothing */
    bool walks_heap;     /* which takes the agent; by any route, from a snapshot if it can */
    const char *dac;     /* for that; may be NULL */
};

/*
 * It borrows all, adds to the plan, and is to be added after EventPipe's, whose `source` it takes.
 * `directory` is one more place to keep a heap walk for a while, or NULL. NULL without memory.
 */
struct backend *agent_backend_create(const struct sampling_settings *settings, struct plan *plan,
                                     const struct source_options *source, const char *directory);

/* What the back ends of both systems share. */
MUST_USE struct error *sampling_plan_names(struct plan *plan);
void sampling_explain(const struct sampling_settings *settings, struct gaps *gaps,
                      struct observer *observer);
