/* The sum of a metric's samples. Its memory follows the number of distinct stacks. */
#pragma once

#include "analysis/profile/metric.h"
#include "base/pin.h"

/* A sample that stands for n events was taken with a chance of 1 in n, unless all were counted. */
static inline struct tally tally_of(const struct sample *sample)
{
    double square = (double)sample->weight * (double)sample->weight;
    double arrival = square / MAX(sample->count, 1.0);

    return (struct tally){
        .weight = sample->weight,
        .heaviest = sample->weight,
        .samples = 1,
        .count = sample->count,
        .traits = sample->traits,
        .aged_weight = (double)sample->weight * sample->age,
        .sampling_variance = sample->is_counted ? 0 : square - arrival,
        .arrival_variance = arrival,
    };
}

/* Zero-initialised, it may be deinitialised. */
struct profile {
    struct sampler *sampler;
    struct stack_sums sums; /* by site, label and traits */
    struct tally total;
    struct pin pin;
};

/* Subscribes to the trace's events. */
MUST_USE struct error *profile_init(struct profile *profile, const struct metric *metric,
                                    struct trace *trace);
void profile_deinit(struct profile *profile);

/* For when all is read. The stack is valid until the next call. */
MUST_USE struct error *profile_frames(const struct profile *profile, const struct stack_sum *sum,
                                      struct frame_stack *stack);
