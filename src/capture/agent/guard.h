/*
 * The agent's guard, which stands beside a recording: see docs/agent.md. While it is there no
 * rundown crashes the process, and the exception that ends the process is recorded.
 */
#pragma once

#include "capture/agent/load.h"

/* The provider that a session must ask for to get that exception. */
#define GUARD_PROVIDER ((struct eventpipe_provider){OWN_PROVIDER, UINT64_MAX, LEVEL_VERBOSE})

/* Set `dying`, and leave the rest zero. */
struct guard {
    struct continuation dying; /* the process aborts as soon as the guard is dismissed */

    enum {
        GUARD_ABSENT,
        GUARD_OFFERED, /* to a runtime that waits at its start */
        GUARD_DUE,     /* such a runtime must be asked again */
        GUARD_PRESENT,
    } state;
    struct ipc_client *client;
    struct agent_loader loader;
    struct continuation then;
    struct watcher watcher;
};

/*
 * For a runtime that has been greeted, before the recording's first session. `is_launched` says
 * that it waits at its start for us. The outcome is an error only if the process cannot be
 * recorded.
 */
void guard_begin(struct guard *guard, struct ipc_client *client, bool is_launched,
                 struct continuation then);

/* Once a runtime may have been resumed. The rest goes on by itself. */
void guard_note_resumed(struct guard *guard);

/* When no rundown is to come. A guard that is only hung up on waits for orphaned sessions. */
void guard_dismiss(struct guard *guard);

void guard_deinit(struct guard *guard);
