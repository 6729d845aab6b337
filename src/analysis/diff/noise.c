#include "analysis/diff/noise.h"

#include <math.h>

#define FALSE_ALARMS 0.001

enum {
    FEWEST_SAMPLES = 10,
    FEWEST_RATIOS = 3,
};

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_CHANGED] = "changed",
        [VERDICT_NOISE] = "noise",
        [VERDICT_DRIFT] = "drift",
        [VERDICT_MOVED] = "moved",
    };

    return names[verdict];
}

double estimate_percent(const struct estimate *estimate)
{
    double delta = estimate_delta(estimate), old = estimate->amounts[DIFF_OLD];

    return old > 0 ? 100 * delta / old : delta > 0 ? INFINITY : 0;
}

void estimate_add(struct estimate *estimate, const struct estimate *added)
{
    estimate->amounts[DIFF_OLD] += added->amounts[DIFF_OLD];
    estimate->amounts[DIFF_NEW] += added->amounts[DIFF_NEW];
    estimate->variance += added->variance;
}

/* The two tails of a normal distribution beyond z hold less than exp(-z² / 2). */
double deviations_among(size_t row_count)
{
    return sqrt(2 * log((double)MAX(row_count, 1) / FALSE_ALARMS));
}

double noise_margin(const struct noise_limits *limits, const struct estimate *estimate)
{
    double smaller = fmin(estimate->amounts[DIFF_OLD], estimate->amounts[DIFF_NEW]);

    return fmax(limits->deviations * sqrt(estimate->variance),
                fmax(limits->fraction * smaller, limits->amount));
}

enum verdict noise_judge(const struct noise_limits *limits, const struct estimate *estimate)
{
    struct estimate drifted = *estimate;
    double delta = estimate_delta(estimate);

    if (fabs(delta) <= noise_margin(limits, estimate))
        return VERDICT_NOISE;
    drifted.amounts[DIFF_OLD] *= limits->drift;

    double beyond = delta > 0 ? estimate_delta(&drifted) : -estimate_delta(&drifted);
    return beyond > noise_margin(limits, &drifted) ? VERDICT_CHANGED : VERDICT_DRIFT;
}

struct error *ratios_add(ratio_list *ratios, const struct estimate *estimate,
                         uint64_t fewest_samples)
{
    if (fewest_samples < FEWEST_SAMPLES || estimate->amounts[DIFF_OLD] <= 0)
        return NULL;
    return vec_push(ratios, estimate->amounts[DIFF_NEW] / estimate->amounts[DIFF_OLD]);
}

static int smallest_first(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* Each row has one vote, so that none can pass its own change off as everything's. */
double ratios_drift(ratio_list *ratios)
{
    if (ratios->count < FEWEST_RATIOS)
        return 1;
    vec_sort(ratios, smallest_first);

    /* Of two middle ones, what both agree on. */
    double lower = ratios->items[(ratios->count - 1) / 2], upper = ratios->items[ratios->count / 2];
    double median = fmin(fmax(lower, 1), upper);
    return fmin(fmax(median, 1 / GREATEST_DRIFT), GREATEST_DRIFT);
}
