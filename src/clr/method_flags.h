/* What the MethodFlags of a method's event say of its code. */
#pragma once

#include "base/common.h"

enum {
    METHOD_IS_JITTED = 0x8,
    METHOD_TIER_SHIFT = 7,
    METHOD_TIER_MASK = 7,
    METHOD_TIER_OSR = 5,
};

/* Such code took over a running loop, and the frame of the code before it is still there. */
static inline bool clr_is_replaced_on_stack(uint64_t flags)
{
    return (flags >> METHOD_TIER_SHIFT & METHOD_TIER_MASK) == METHOD_TIER_OSR;
}

static inline bool clr_is_precompiled(uint64_t flags)
{
    return !(flags & METHOD_IS_JITTED);
}
