#include "clr/runtimes.h"

static const unsigned first_versions[] = {
    [RUNTIME_LOADS_AGENT] = 6,          [RUNTIME_GIVES_HANDLES] = 7,
    [RUNTIME_CRASHES_LTTNG_THROWS] = 7, [RUNTIME_SHARES_METERS] = 8,
    [RUNTIME_HAS_OWN_METER] = 9,        [RUNTIME_TAKES_RUNDOWN_KEYWORDS] = 9,
    [RUNTIME_SAMPLES_ALLOCATIONS] = 10, [RUNTIME_FORGETS_TYPES] = 10,
    [RUNTIME_CHOOSES_EVENTS] = 10,      [RUNTIME_CAN_BLOCK] = 11,
    [RUNTIME_HAS_MANAGED_OWNERS] = 11,  [RUNTIME_IS_READ_FROM_MEMORY] = 8,
    [RUNTIME_TAKES_METER_PREFIXES] = 9,
};

unsigned first_runtime_with(enum runtime_trait trait)
{
    return first_versions[trait];
}
