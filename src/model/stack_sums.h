/*
 * Weights summed by stack: the one way in which profiles, reports, the viewer, requests and
 * comparisons add up their samples. Memory follows the number of distinct keys.
 *
 * Names come late, so a key's stack is a site while a trace is read. Afterwards the sums are
 * regrouped by named stacks, which sums from different inputs can share.
 */
#pragma once

#include "base/map.h"

#define NO_LABEL UINT32_MAX

struct tally {
    uint64_t weight;
    uint64_t heaviest; /* of its samples */
    uint64_t samples;
    double count;
    unsigned traits;    /* that any of them has */
    double aged_weight; /* the sum of each weight times its age */

    /* Of the weight: from sampling the events, and from their coming by chance. */
    double sampling_variance;
    double arrival_variance;
};

/* One sample. */
static inline struct tally tally_of_weight(uint64_t weight)
{
    return (struct tally){weight, weight, 1, 1};
}

/* A weight stops at INT64_MAX, so it is always a valid duration. */
void tally_add(struct tally *tally, const struct tally *added);

/* Its count, as a whole number. */
uint64_t tally_count(const struct tally *tally);

/* The mean age of its bytes. */
uint64_t tally_age(const struct tally *tally);

struct stack_key {
    uint32_t stack;     /* a site; or once named, a stack of a frame table or a node of a tree */
    uint32_t label;     /* a frame to show below the leaf, or NO_LABEL */
    uint32_t groups[3]; /* whatever else the owner tells apart, such as a thread or an endpoint */
};

struct stack_sum {
    struct stack_key key;
    struct tally tally;
};

/* For sorting: the heaviest first. */
int stack_sum_compare(const void *left, const void *right);

/* Zero-initialised, it is empty. A sum's row is its place in `all`, and never changes. */
struct stack_sums {
    VEC(struct stack_sum) all;
    struct map rows; /* by hash */
};

void stack_sums_deinit(struct stack_sums *sums);

/* `row` may be NULL. By it an owner keeps more about each sum, in an array of its own. */
MUST_USE struct error *stack_sums_add(struct stack_sums *sums, struct stack_key key,
                                      const struct tally *added, uint32_t *row);

/* Valid until the next sum is added, or NULL. */
const struct stack_sum *stack_sums_find(const struct stack_sums *sums, struct stack_key key);

typedef struct error *stack_rekeyer(void *context, struct stack_key *key);

/* Adds each sum to `to` under a new key. `rows`, unless NULL, gets the new row of each old one. */
MUST_USE struct error *stack_sums_regroup(const struct stack_sums *from, stack_rekeyer *rekey,
                                          void *context, struct stack_sums *to, uint32_t *rows);
