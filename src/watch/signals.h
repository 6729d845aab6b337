/* The few numbers about a target that rules are written on. */
#pragma once

#include <stdint.h>

/* Rates and shares are over the last interval. */
enum target_signal {
    SIGNAL_RSS,                  /* bytes */
    SIGNAL_GC_HEAP,              /* bytes */
    SIGNAL_CPU,                  /* percent of one core */
    SIGNAL_EXCEPTIONS,           /* thrown in a second */
    SIGNAL_GC_PAUSE,             /* percent of the time */
    SIGNAL_POOL_QUEUE,           /* work items that wait */
    SIGNAL_MEMORY_LIMIT_PERCENT, /* of the nearest cgroup limit; cache counts as free */
    SIGNAL_COUNT
};

/* NAN stands for what is not known: there is no limit, or the runtime has been silent. */
struct signals {
    double values[SIGNAL_COUNT];
    int64_t time; /* on the monotonic clock */
};
