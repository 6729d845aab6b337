/* The sum of a metric's samples. Its memory follows the number of distinct stacks. */
#pragma once

#include "analysis/profile/metric.h"
#include "base/pin.h"

static inline struct tally tally_of(const struct sample *sample)
{
    return (struct tally){sample->weight, sample->weight, 1,
                          sample->count,  sample->traits, (double)sample->weight * sample->age};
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

/* These two are for when all is read. The stack is valid until the next call. */
MUST_USE struct error *profile_frames(const struct profile *profile, const struct stack_sum *sum,
                                      struct frame_stack *stack);

/* Initialises the tree. Labels are its leaves, and its root has no weight. */
MUST_USE struct error *profile_tree(const struct profile *profile, struct call_tree *tree);
