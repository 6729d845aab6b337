/* What is wrong with a process, by what it was doing at one moment. */
#pragma once

#include "analysis/findings.h"
#include "model/process_state.h"

MUST_USE struct error *judge_process_state(const struct process_state *state,
                                           struct findings *findings);

/* Whether it is a connection or a stream, whose age is no sign of a hang. */
bool request_may_last(const struct process_state *state, const struct request_state *request);

/* The workers of the thread pool. Those that are held wait for something, and do nothing else. */
struct pool_workers {
    uint64_t all;
    uint64_t busy;
    uint64_t held;
};

struct pool_workers count_pool_workers(const struct process_state *state);
