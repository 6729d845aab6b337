/* Tells a change from what two runs of one build differ by. See docs/comparing.md. */
#pragma once

#include "analysis/diff/diff.h"

#define GREATEST_DRIFT 2.0 /* that a machine may account for */

enum verdict {
    VERDICT_CHANGED,
    VERDICT_NOISE,
    VERDICT_DRIFT, /* it changed about as everything did, as on a slower or busier machine */
    VERDICT_MOVED, /* between a method and its caller, as by inlining */
};

const char *verdict_name(enum verdict verdict);

/* An amount on both sides. */
struct estimate {
    double amounts[DIFF_SIDES];
    double variance; /* of their difference */
};

static inline double estimate_delta(const struct estimate *estimate)
{
    return estimate->amounts[DIFF_NEW] - estimate->amounts[DIFF_OLD];
}

/* The change as a percentage of the old amount; infinite if there was none. */
double estimate_percent(const struct estimate *estimate);

void estimate_add(struct estimate *estimate, const struct estimate *added);

/* What a change must exceed: all three of these. */
struct noise_limits {
    double deviations; /* standard deviations */
    double fraction;   /* of the smaller amount */
    double amount;
    double drift; /* the factor by which everything has changed; 1 if it has not */
};

/* So many that chance alone makes one of this many rows stand out once in a thousand diffs. */
double deviations_among(size_t row_count);

/* The least change that would count. */
double noise_margin(const struct noise_limits *limits, const struct estimate *estimate);

/* Never VERDICT_MOVED. */
enum verdict noise_judge(const struct noise_limits *limits, const struct estimate *estimate);

/* The ratios of new to old amounts, from which a drift is told. */
typedef VEC(double) ratio_list;

/* It passes over what has too few samples to tell. */
MUST_USE struct error *ratios_add(ratio_list *ratios, const struct estimate *estimate,
                                  uint64_t fewest_samples);

/* Their median, within GREATEST_DRIFT either way. It sorts them. */
double ratios_drift(ratio_list *ratios);
