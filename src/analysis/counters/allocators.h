/* Bytes allocated by type, as the events come. They are weighed as in the report on allocations. */
#pragma once

#include "analysis/profile/metric.h"
#include "base/pin.h"
#include "model/series.h"

/* Zero-initialised, it may be deinitialised. */
struct allocators {
    struct catalog catalog;       /* for the source of the events, */
    struct dispatcher dispatcher; /* which are to be dispatched here */
    VEC(struct allocator) ranked; /* these two are as of allocators_rank() */
    uint64_t ranked_bytes;
    struct sampler *sampler;

    struct frame_table frames;
    struct trace trace;
    VEC(struct allocator) by_label;
    struct pin pin;
};

MUST_USE struct error *allocators_init(struct allocators *allocators);
void allocators_deinit(struct allocators *allocators);

MUST_USE struct error *allocators_rank(struct allocators *allocators);
