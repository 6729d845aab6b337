/* The heap at the end of the agent's sampling job, from a snapshot in place of its walk. */
#pragma once

#include "base/pin.h"
#include "capture/agent/session.h"
#include "model/heap_index.h"

/* Zero-initialised, there is none. */
struct sampled_heap {
    bool is_taken;
    struct heap_graph graph;
    struct heap_index index;
    struct pin pin;
};

/*
 * Stops the job, unless forking is refused. If it fails, the agent walks the heap once it has been
 * told to stop. `dac` may be NULL.
 */
MUST_USE struct error *sampled_heap_take(struct sampled_heap *heap, struct agent_session *session,
                                         const char *dac);
void sampled_heap_deinit(struct sampled_heap *heap);

/* Without a collection, the agent also reports survivors that only the graph shows to be dead. */
bool sampled_heap_refutes(const struct sampled_heap *heap, const struct event *event);
