/* The few counters that tell how a process is doing. */
#pragma once

#include "analysis/counters/counters.h"

enum {
    VITAL_COUNT = 16
};

/* They come from the runtime's EventCounters, which every version has. */
void counters_vitals(const struct counters *counters, struct vital vitals[VITAL_COUNT]);
