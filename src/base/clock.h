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

/* The monotonic time that far from now, or the end of time. */
static inline int64_t deadline_after(int64_t duration)
{
    int64_t deadline;
    return __builtin_add_overflow(clock_monotonic(), duration, &deadline) ? INT64_MAX : deadline;
}

/* A signal may cut it short. */
static inline void sleep_for(int64_t duration)
{
    nanosleep(&(struct timespec){duration / SECOND, duration % SECOND}, NULL);
}

/* Since 1970. */
static inline int64_t clock_utc(void)
{
    return clock_read(CLOCK_REALTIME);
}

/* Traces give dates as Windows does: in ticks since 1601, or in these parts. */
#define FILETIME_PER_SECOND UINT64_C(10000000)
#define FILETIME_SECONDS_BEFORE_1970 INT64_C(11644473600)

struct systemtime {
    uint16_t year, month, weekday, day, hour, minute, second, millisecond;
};
