/* The limits on what clrlens reads, which limits.def lists, and the errors that name them. */
#pragma once

#include "base/error.h"

#define SIZE_LIMIT COUNT_LIMIT

enum {
#define COUNT_LIMIT(name, value, words) name = (value),
#include "base/limits.def"
#undef COUNT_LIMIT
};

enum limit {
#define COUNT_LIMIT(name, value, words) LIMIT_##name,
#include "base/limits.def"
#undef COUNT_LIMIT
};

#undef SIZE_LIMIT

/* For the macros. */
MUST_USE NEVER_NULL struct error *error_past(enum limit limit);

#ifdef __clang_analyzer__
#define error_past(limit) error_assumed(error_past(limit))
#endif

/* An error of the kind ERROR_LIMIT: "past the limit of 8,192 frames in a stack". */
#define error_limit(name) error_past(LIMIT_##name)

/* Yields that error if the amount is above the limit, and otherwise NULL. */
#define check_limit(name, amount)                                                                  \
    (LIKELY((uint64_t)(amount) <= (name)) ? NULL : error_past(LIMIT_##name))

/* Any input may grow by this much, so that no ratio is ever held against a small one. */
enum {
    FREE_GROWTH = 16 << 20
};

/* How many bytes have been made of an input that is compressed, or that refers to its own parts. */
struct growth {
    uint64_t stored;
    uint64_t grown;
};

/* Counts further bytes, best before they are made, against MAX_GROWTH. */
MUST_USE struct error *growth_add(struct growth *growth, uint64_t bytes);
