/*
 * The runtime's own metrics, the same for every version. From .NET 9 on a Meter has them under
 * OpenTelemetry's names. Before, they are worked out from EventCounters and the events of throws.
 */
#pragma once

#include "analysis/counters/reading.h"
#include "watch/metrics/metric_set.h"
#include "watch/signals.h"
#include "watch/usage.h"

enum {
    COUNTED_GENERATIONS = 3
};

/* Set `set.max_series`, and leave the rest zero. */
struct runtime_metrics {
    struct metric_set set;
    bool is_from_meter;
    double heap_bytes;                           /* as the EventCounters have it, like the next */
    double exception_rate;                       /* in a second */
    double collections[COUNTED_GENERATIONS];     /* each with those of the older generations */
    double own_collections[COUNTED_GENERATIONS]; /* without them */
    double seen_collections;                     /* in all, when `allocated_before` was noted */
    double allocated_before;
    struct buffer labels;
};

void runtime_metrics_deinit(struct runtime_metrics *metrics);

/* Any reading of System.Runtime. Counters begin anew when the mechanism changes. */
MUST_USE struct error *runtime_metrics_add(struct runtime_metrics *metrics,
                                           const struct reading *reading);

/* These two only beside EventCounters. */
MUST_USE struct error *runtime_metrics_add_throw(struct runtime_metrics *metrics, const char *type);
MUST_USE struct error *runtime_metrics_set_processors(struct runtime_metrics *metrics,
                                                      unsigned count, int64_t round);

/* Fills in those that come from the runtime. */
void runtime_metrics_measure(struct runtime_metrics *metrics, struct signals *signals);

void runtime_metrics_expose(const struct runtime_metrics *metrics, const char *target_labels,
                            int64_t max_age, struct exposition *exposition);

/* CPU time and the working set come from the kernel, which has them for a stuck process too. */
void usage_expose(const struct usage *usage, const char *target_labels,
                  struct exposition *exposition);
