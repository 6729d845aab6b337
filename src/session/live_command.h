/* The part of a live TARGET that is a command of ours to launch and to end. Only live.c uses it. */
#pragma once

#include "session/live.h"

#define CHECK_INTERVAL (50 * MILLISECOND)

/* Starts the command, and waits for its first runtime. */
MUST_USE struct error *live_launch(struct live *live);

/* Ends a command whose tracing was stopped, or else waits for it. */
void live_end_command(struct live *live);

/* These three are in live.c. */

/* Leaves `client->listener` NULL if no runtime has come by the deadline. */
MUST_USE struct error *live_accept_runtime(struct live *live, int64_t deadline,
                                           struct ipc_client *client);

/* No runtime but the first is ever left waiting. */
MUST_USE struct error *live_greet_newcomers(struct live *live, int64_t deadline, bool traces);

/* Whether the user has asked to stop, and this is no echo of the last time. */
bool live_take_interrupt(struct live *live);

static inline MUST_USE struct error *unless_cancelled(struct error *error)
{
    if (error && error->kind == ERROR_CANCELLED)
        error_destroy(TAKE(error));
    return error;
}
