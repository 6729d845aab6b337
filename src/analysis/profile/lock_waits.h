/* What the sampler of contention_metric knows besides its samples. */
#pragma once

#include "analysis/profile/metric.h"

struct lock_wait {
    bool is_open;
    struct sample sample; /* its time is that of the start */
    uint64_t owner;       /* the thread that held the lock then, or 0 */
    bool is_picked;
};

struct lock_sampler {
    struct sampler sampler;
    VEC(struct lock_wait) waits; /* each thread's latest */
    struct map threads;
};

/* Those that are still open give no sample. */
static inline const struct lock_sampler *lock_sampler_of(const struct sampler *sampler)
{
    return (const struct lock_sampler *)sampler;
}
