/*
 * A child process that removes the agent's file if clrlens dies before it can.
 *
 * It first waits until the runtime has dealt with the attach request. A stopped process may read
 * that much later, and by then somebody else could have put a library under the freed name.
 */
#pragma once

#include "capture/process/deputy.h"

/* For a runtime that loads the file unasked, at its start: the janitor then waits a while. */
#define NO_CONNECTION (-1)

/*
 * It keeps `connection` and `kept` open. If `name` is not NULL, `kept` is the directory to remove
 * it from; the file need not exist yet.
 */
MUST_USE struct error *janitor_start(struct deputy *janitor, int connection, int kept,
                                     const char *name);
