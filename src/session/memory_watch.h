/*
 * Ends a recording before clrlens's own growth fills its cgroup, which may be the target's too. A
 * target that fills it by itself is recorded to its end.
 */
#pragma once

#include "base/loop.h"
#include "base/pin.h"
#include "capture/process/memory.h"

/* Zero-initialised, it may be deinitialised. */
struct memory_watch {
    bool has_tripped; /* it has warned, and the recording should stop */

    struct loop *loop;
    struct watcher timer;
    struct memory_gauge gauge;
    struct process self;
    uint64_t bytes_at_start;
    struct pin pin;
};

void memory_watch_start(struct memory_watch *watch, struct loop *loop);
void memory_watch_deinit(struct memory_watch *watch);
