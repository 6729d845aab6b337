/* What is wrong with a process, by what it was doing at one moment. */
#pragma once

#include "analysis/findings.h"
#include "model/process_state.h"

MUST_USE struct error *judge_process_state(const struct process_state *state,
                                           struct findings *findings);

/* The workers of the thread pool. Those that are held wait for something, and do nothing else. */
struct pool_workers {
    uint64_t all;
    uint64_t busy;
    uint64_t held;
};

struct pool_workers count_pool_workers(const struct process_state *state);
