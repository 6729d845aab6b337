/* The feed that brings one kind of sample to a tracer, for as long as it is wanted. */
#pragma once

#include "capture/agent/load.h"
#include "capture/perf/perf_feed.h"
#include "watch/profiles/kinds.h"
#include "watch/tracer.h"

enum {
    CPU_FREQUENCY = 99
};

/* Set the first two, and leave the rest zero. */
struct supply {
    enum sampling sampling;
    struct tracer *tracer;

    enum {
        SUPPLY_OFF,
        SUPPLY_STARTING,
        SUPPLY_ON,
        SUPPLY_STOPPING,
    } state;
    int64_t on_since;
    struct error *failure;  /* why it is off; it is tried again after a while */
    struct error *fallback; /* why the runtime's own events stand in for the agent or the kernel */

    struct feed *feed; /* the mixer's */
    int64_t retry_at;
    struct agent_loader loader;
    struct perf_outcome perf;
    struct plan plan;
};

/* Its feed must have gone before. */
void supply_deinit(struct supply *supply);

/* Notes that a feed has gone. Call it for all supplies before the next, since addresses recur. */
void supply_check(struct supply *supply);

/* Takes the next step towards what is wanted. It may turn the loop for a moment. */
void supply_steer(struct supply *supply, bool is_wanted);
