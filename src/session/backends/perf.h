/* Adds the kernel's events to a live trace, or the best that can be had without. */
#pragma once

#include "session/backend.h"

/* Zero-initialised, it asks for nothing. */
struct kernel_settings {
    bool cpu;
    bool os;
    uint64_t frequency;
};

static inline bool kernel_is_asked_for(const struct kernel_settings *settings)
{
    return settings->cpu || settings->os;
}

/*
 * It borrows all three, and adds to the plan what goes with the kernel's events, or stands in for
 * those that are forbidden. NULL without memory.
 */
struct backend *perf_backend_create(const struct kernel_settings *settings, struct plan *plan,
                                    struct catalog *catalog);
