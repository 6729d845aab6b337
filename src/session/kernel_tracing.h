/* --cpu and --os: adds the kernel's events to a live trace, or the best that can be had without. */
#pragma once

#include "capture/perf/perf_feed.h"
#include "session/live.h"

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

/* Set `settings`, and leave the rest zero. */
struct kernel_tracing {
    const struct kernel_settings *settings;
    struct perf_outcome outcome;
};

/*
 * In place of live_connect(). It adds to the plan what goes with the kernel's events, or stands in
 * for those that are forbidden.
 */
MUST_USE struct error *kernel_tracing_connect(struct kernel_tracing *tracing, struct live *live,
                                              struct catalog *catalog);

/* Warns of the kernel's losses, and gives their number. */
uint64_t kernel_tracing_explain_loss(const struct kernel_tracing *tracing,
                                     struct observer *observer);
