/* The system's clocks, in nanoseconds. */
#pragma once

#include <time.h>

#include "base/units.h"

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* The clock that EventPipe, LTTng and perf all use. */
static inline int64_t clock_monotonic(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Since 1970. */
static inline int64_t clock_utc(void)
{
    return clock_read(CLOCK_REALTIME);
}
