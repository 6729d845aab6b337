/* The sum of a metric's samples. Its memory follows the number of distinct stacks. */
#pragma once

#include "analysis/profile/metric.h"
#include "base/pin.h"

struct tally {
    uint64_t weight;
    uint64_t heaviest; /* of its samples */
    uint64_t samples;
    double count;
    unsigned traits;    /* that any of them has */
    double aged_weight; /* the sum of each weight times its age */
};

static inline struct tally tally_of(const struct sample *sample)
{
    return (struct tally){sample->weight, sample->weight, 1,
                          sample->count,  sample->traits, (double)sample->weight * sample->age};
}

void tally_add(struct tally *tally, const struct tally *added);

/* Its count, as a whole number. */
uint64_t tally_count(const struct tally *tally);

/* The mean age of its bytes. */
uint64_t tally_age(const struct tally *tally);

/* The samples that share a site, a label and their traits. */
struct profile_entry {
    uint32_t site;
    uint32_t label;
    struct tally tally;
};

/* Zero-initialised, it may be deinitialised. */
struct profile {
    struct sampler *sampler;
    VEC(struct profile_entry) entries;
    struct map index;
    struct tally total;
    struct pin pin;
};

/* Subscribes to the trace's events. */
MUST_USE struct error *profile_init(struct profile *profile, const struct metric *metric,
                                    struct trace *trace);
void profile_deinit(struct profile *profile);

/* These two are for when all is read. The stack is valid until the next call. */
MUST_USE struct error *profile_frames(const struct profile *profile,
                                      const struct profile_entry *entry, struct frame_stack *stack);

/* Initialises the tree. Labels are its leaves, and samples without a stack lie at its root. */
MUST_USE struct error *profile_tree(const struct profile *profile, struct call_tree *tree);
