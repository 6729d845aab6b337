/* What a process is doing now, or was doing when its core was written. */
#pragma once

#include "jobs/heap_capture.h"
#include "jobs/snapshot_input.h"
#include "snapshot/state/state.h"

enum stacks_route {
    STACKS_AUTO,
    STACKS_BY_SNAPSHOT,
    STACKS_BY_STOP,
};

/* Each fills an empty state, which the caller deinitialises even if it fails. */
MUST_USE struct error *stacks_read(const struct snapshot_input *input, enum state_extent extent,
                                   struct process_state *state);

/* For a target that heap_await_moment() has returned for. It goes on before this returns. */
MUST_USE struct error *stacks_capture(const struct heap_capture_settings *settings,
                                      struct ipc_client *client, enum stacks_route route,
                                      enum state_extent extent, struct process_state *state);

/* The whole job, from heap_connect() on, or for a core. Both warn of what is missing. */
MUST_USE struct error *stacks_take(const struct heap_capture_settings *settings, struct live *live,
                                   enum stacks_route route, enum state_extent extent,
                                   struct process_state *state);
MUST_USE struct error *stacks_load(const char *path, const struct symbol_settings *symbols,
                                   enum state_extent extent, struct observer *observer,
                                   struct process_state *state);
