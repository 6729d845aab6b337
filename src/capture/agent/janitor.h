/*
 * A child process that removes the agent's file if clrlens dies before it can.
 *
 * It first waits until the runtime has dealt with the attach request. A stopped process may read
 * that much later, and by then somebody else could have put a library under the freed name.
 */
#pragma once

#include "base/error.h"

/* Zero-initialised, there is none. */
struct janitor {
    pid_t pid;
    int lifeline;
};

/*
 * It keeps `connection` and `kept` open. If `name` is not NULL, `kept` is the directory to remove
 * it from; the file need not exist yet.
 */
MUST_USE struct error *janitor_start(struct janitor *janitor, int connection, int kept,
                                     const char *name);

/* Ends it before it has done anything. */
void janitor_dismiss(struct janitor *janitor);

/* Has it act as if clrlens had died, and does not wait for that. */
void janitor_hand_over(struct janitor *janitor);
