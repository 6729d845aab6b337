/* What each version of the runtime can do, and what it does wrong. */
#pragma once

#include <stdbool.h>

enum runtime_trait {
    RUNTIME_LOADS_AGENT,          /* it has notification-only profilers */
    RUNTIME_GIVES_HANDLES,        /* with which a profiler can follow an object */
    RUNTIME_CRASHES_LTTNG_THROWS, /* in ExceptionThrown, if the exception has no message */
    RUNTIME_SHARES_METERS,        /* between tools */
    RUNTIME_IS_READ_FROM_MEMORY,  /* by src/snapshot */
    RUNTIME_TAKES_METER_PREFIXES, /* as in "Shop.*" */
    RUNTIME_HAS_OWN_METER,        /* System.Runtime */
    RUNTIME_TAKES_RUNDOWN_KEYWORDS,
    RUNTIME_SAMPLES_ALLOCATIONS, /* at random, where earlier ones only have ticks */
    RUNTIME_FORGETS_TYPES,       /* those that it has described, at the end of any session */
    RUNTIME_CHOOSES_EVENTS,      /* for a session, by their ids */
    RUNTIME_CAN_BLOCK,           /* at a full buffer, instead of dropping events */
    RUNTIME_HAS_MANAGED_OWNERS,  /* it gives a lock's owner by its managed id, not the system's */
};

/* The first major version that has it. All later ones do too. */
unsigned first_runtime_with(enum runtime_trait trait);

static inline bool runtime_has(unsigned major, enum runtime_trait trait)
{
    return major >= first_runtime_with(trait);
}
