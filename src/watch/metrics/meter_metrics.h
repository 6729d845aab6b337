/* The instruments of any Meter but the runtime's, as series. A histogram becomes a summary. */
#pragma once

#include "analysis/counters/instruments.h"
#include "analysis/counters/reading.h"
#include "watch/metrics/metric_set.h"

MUST_USE struct error *meter_metrics_add(struct metric_set *set, const struct reading *reading,
                                         const struct instruments *instruments);
