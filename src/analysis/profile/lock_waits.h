/* What the sampler of contention_metric knows besides its samples. */
#pragma once

#include "analysis/profile/metric.h"

struct lock_wait {
    bool is_open;
    struct sample sample; /* its time is that of the start */
    uint64_t owner;       /* as the runtime gave it; see lock_wait_owner() */
    bool is_picked;
};

struct lock_sampler {
    struct sampler sampler;
    VEC(struct lock_wait) waits; /* each thread's latest */
    struct map threads;
    struct map versions;   /* of the runtimes, by process */
    struct map system_ids; /* of threads, by process and managed id */
};

/* The system's id of the thread that held the lock when the wait began, or 0. Read all first. */
uint64_t lock_wait_owner(const struct lock_sampler *locks, const struct lock_wait *wait);

/* Those that are still open give no sample. */
static inline const struct lock_sampler *lock_sampler_of(const struct sampler *sampler)
{
    return (const struct lock_sampler *)sampler;
}
