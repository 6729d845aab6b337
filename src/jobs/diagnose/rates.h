/* What the runtime's counters in a trace say that a process does in a second. */
#pragma once

#include "base/observer.h"

#define RATE_COUNTERS "System.Runtime:0:4:EventCounterIntervalSec=1"

struct rates {
    bool are_known;
    double allocated_bytes;
    double exceptions;
    double lock_waits;
};

MUST_USE struct error *rates_read(const char *path, struct rates *rates);
