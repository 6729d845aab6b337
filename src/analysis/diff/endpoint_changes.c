#include "analysis/diff/endpoint_changes.h"

#include <math.h>

#define USUAL_THRESHOLD 0.25
#define SHORTEST_CHANGE (0.5 * MILLISECOND)
#define OTHER_MIX 0.1 /* of the requests */

/* One pause of the machine or of the GC moves a tail, so it must move further. */
static const struct statistic {
    const char *name;
    size_t percent;
    double threshold_factor;
    double amount_factor;
} statistics[] = {{"median", 50, 1, 1}, {"p95", 95, 4, 40}, {"p99", 99, 4, 100}};

void endpoint_changes_deinit(struct endpoint_changes *changes)
{
    vec_deinit(&changes->all);
}

/*
 * How far the true percentile may lie above the one that was seen, or below it for a negative
 * number of deviations. The count of requests below it is binomial, whatever their durations.
 */
static double reach(const duration_list *durations, size_t percent, double deviations)
{
    double count = (double)durations->count, share = (double)percent / 100;
    double rank = round(count * share + deviations * sqrt(count * share * (1 - share)));
    double seen = (double)durations_percentile(durations, percent);

    /* Beyond the longest there is no bound, but a few requests can still be plainly apart. */
    if (rank > count)
        return 2 * (double)*vec_last(durations) - seen;
    return rank < 1 ? seen - (double)durations->items[0] / 2
                    : fabs((double)durations->items[(size_t)rank - 1] - seen);
}

static struct estimate estimate(const struct diff_endpoint *endpoint, size_t percent,
                                double deviations)
{
    const duration_list *old = &endpoint->durations[DIFF_OLD],
                        *new = &endpoint->durations[DIFF_NEW];
    struct estimate found = {
        {(double)durations_percentile(old, percent), (double)durations_percentile(new, percent)}};
    /* Two intervals of this width just touch when their difference has so many deviations. */
    double towards_new = (estimate_delta(&found) < 0 ? -deviations : deviations) / M_SQRT2;
    double gap = reach(old, percent, towards_new) + reach(new, percent, -towards_new);

    found.variance = gap * gap / (deviations * deviations);
    return found;
}

static bool shares_differ(const uint64_t *parts, const uint64_t *wholes, double deviations)
{
    double old = (double)wholes[DIFF_OLD], new = (double)wholes[DIFF_NEW];
    double pooled = fmin((double)(parts[DIFF_OLD] + parts[DIFF_NEW]) / (old + new), 1);

    return fabs((double)parts[DIFF_NEW] / new - (double)parts[DIFF_OLD] / old) >
           deviations * sqrt(pooled * (1 - pooled) * (1 / old + 1 / new));
}

static struct endpoint_change judge(const struct diff_endpoint *endpoint,
                                    const struct noise_limits *of_median)
{
    const uint64_t counts[] = {endpoint->durations[DIFF_OLD].count,
                               endpoint->durations[DIFF_NEW].count};
    struct endpoint_change chosen = {0};

    for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
        struct noise_limits limits = *of_median;
        struct estimate found = estimate(endpoint, statistics[i].percent, limits.deviations);
        limits.fraction *= statistics[i].threshold_factor;
        limits.amount *= statistics[i].amount_factor;

        enum verdict verdict = noise_judge(&limits, &found);
        if (i == 0 || (verdict == VERDICT_CHANGED && chosen.verdict != VERDICT_CHANGED))
            chosen = (struct endpoint_change){endpoint, statistics[i].name, found,
                                              noise_margin(&limits, &found), verdict};
    }
    chosen.has_other_failure_rate = shares_differ(endpoint->failed, counts, of_median->deviations);
    chosen.verdict = chosen.has_other_failure_rate ? VERDICT_CHANGED : chosen.verdict;
    return chosen;
}

static size_t fewest_requests(const struct diff_endpoint *endpoint)
{
    return MIN(endpoint->durations[DIFF_OLD].count, endpoint->durations[DIFF_NEW].count);
}

static int largest_first(const void *left, const void *right)
{
    const struct endpoint_change *a = left, *b = right;

    return COMPARE(fabs(estimate_delta(&b->estimate)), fabs(estimate_delta(&a->estimate)))
               ?: strcmp(a->endpoint->name, b->endpoint->name);
}

struct error *endpoint_changes_init(struct endpoint_changes *changes, const struct diff *diff,
                                    double threshold)
{
    CLEANUP(vec_deinit) ratio_list ratios = {0};
    struct noise_limits limits = {
        .deviations = deviations_among(diff->endpoints.count * ARRAY_SIZE(statistics)),
        .fraction = threshold >= 0 ? threshold : USUAL_THRESHOLD,
        .amount = SHORTEST_CHANGE,
    };

    *changes = (struct endpoint_changes){0};
    vec_for_each (endpoint, &diff->endpoints) {
        if (fewest_requests(endpoint) == 0)
            continue;
        struct estimate median = estimate(endpoint, statistics[0].percent, limits.deviations);
        TRY(ratios_add(&ratios, &median, fewest_requests(endpoint)));
    }
    changes->drift = limits.drift = ratios_drift(&ratios);
    vec_for_each (endpoint, &diff->endpoints) {
        if (fewest_requests(endpoint) > 0)
            TRY(vec_push(&changes->all, judge(endpoint, &limits)));
    }
    vec_sort(&changes->all, largest_first);
    return NULL;
}

bool endpoint_mix_differs(const struct diff *diff)
{
    const uint64_t totals[] = {diff->inputs[DIFF_OLD].request_count,
                               diff->inputs[DIFF_NEW].request_count};
    double moved = 0;

    vec_for_each (endpoint, &diff->endpoints) {
        const uint64_t counts[] = {endpoint->durations[DIFF_OLD].count,
                                   endpoint->durations[DIFF_NEW].count};
        if (shares_differ(counts, totals, deviations_among(diff->endpoints.count)))
            moved += fabs((double)counts[DIFF_NEW] / (double)totals[DIFF_NEW] -
                          (double)counts[DIFF_OLD] / (double)totals[DIFF_OLD]);
    }
    return moved / 2 >= OTHER_MIX;
}
