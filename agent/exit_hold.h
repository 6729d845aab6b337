/*
 * Holds a process that has begun to exit, while it can still be examined.
 *
 * The runtime tells a profiler of its end only after it has shut down EventPipe and its diagnostic
 * server. Just before that, it raises ModuleUnload for every module, and otherwise never for the
 * core library. A session's events are delivered on the thread that raises them, so that is where
 * the thread waits. The other threads go on, and so do other sessions.
 *
 * It waits in cooperative mode, so a pause of the process can begin only while it is in a call to
 * the runtime. That call takes the lock of all sessions, under which a rundown may be waiting for
 * this very thread. So it is made only while a pause is pending.
 */
#pragma once

#include <stdatomic.h>

#include "runtime.h"

/* Zero-initialised, it holds nothing. */
struct exit_hold {
    uint64_t session;
    atomic_int pauses; /* that have begun, and not ended */
    atomic_bool is_holding;
    atomic_bool is_released;
};

/* The agent must watch with WATCH_UNLOADING from now on, for the pauses. */
hresult exit_hold_start(struct exit_hold *hold, struct runtime *runtime);

/* For every delivered event. At the one that it waits for, it signals `wake_fd`, and blocks. */
void exit_hold_deliver(struct exit_hold *hold, struct runtime *runtime,
                       const struct delivered_event *event, int wake_fd);

void exit_hold_note_step(struct exit_hold *hold, enum runtime_step step);

/* Lets the process exit, now or later. */
void exit_hold_release(struct exit_hold *hold, struct runtime *runtime);
