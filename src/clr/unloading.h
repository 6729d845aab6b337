/*
 * A heap walk reads the statics of every assembly that is loaded. Those of a collectible one that
 * has become unreachable are gone by then, and the runtime crashes on them. So full collections
 * come first, until such assemblies have ceased to be unloaded.
 *
 * A rundown of compiled methods crashes on those of an assembly that is being unloaded at that
 * moment. Only the agent can keep the two apart: see agent/rundown_lock.h.
 */
#pragma once

#include "base/units.h"

/* After each collection: it is the finalizer thread that unloads. */
#define FINALIZING_TIME (200 * MILLISECOND)

enum {
    /* One finalizes a dropped load context, one its own objects, and only the third unloads. */
    QUIET_COLLECTIONS = 3,
    MOST_COLLECTIONS = 9,
};
