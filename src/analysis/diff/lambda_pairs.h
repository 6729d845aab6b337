/*
 * Pairs the lambdas of a method in one build with those in another. One that is added or removed
 * renumbers the later ones, but their order stays. So the two lists are aligned, as texts are.
 */
#pragma once

#include "analysis/diff/diff.h"

struct lambda_id {
    uint32_t family; /* the method that it is written in */
    enum diff_side side;
    uint32_t number;
};

/* Zero-initialised, it is empty. */
struct lambda_pairs {
    struct interner ids;
    VEC(struct lambda) all;
    struct map samples; /* by lambda and feature */
};

void lambda_pairs_deinit(struct lambda_pairs *pairs);

/* Says that so many samples had the lambda next to these features, such as callees. */
MUST_USE struct error *lambda_pairs_note(struct lambda_pairs *pairs, struct lambda_id id,
                                         const uint32_t *features, size_t count, uint64_t samples);

/* When all has been noted. */
MUST_USE struct error *lambda_pairs_find(struct lambda_pairs *pairs);

/* Changes an old lambda's number to the new one. False if it has none, and another has its own. */
bool lambda_pairs_follow(const struct lambda_pairs *pairs, uint32_t family, uint32_t *number);
