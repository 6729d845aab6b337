/*
 * The agent's library in one place, for the moment that the runtime needs to load it.
 *
 * If clrlens dies, the cleanup helper removes it, but only when the runtime has dealt with the
 * request. A stopped process may read that much later, and by then somebody else could have put a
 * library under the freed name.
 */
#pragma once

#include "base/buffer.h"
#include "capture/cleanup.h"

/* Zero-initialised, it may be deinitialised. */
struct placement {
    struct buffer path; /* as the target calls it */
    struct cleanup_task task;
    int directory;
    char name[48]; /* in that directory; empty if the file has none */
};

/* For a runtime that loads the file unasked, at its start: the helper then waits a while. */
#define NO_CONNECTION (-1)

/*
 * These two fill a zeroed placement, which the caller deinitialises even if they fail. `connection`
 * is the one on which the attach will be requested. The file can be changed by no other user.
 */
MUST_USE struct error *placement_in_memory(struct placement *placement, struct cleanup *cleanup,
                                           int connection);

/* Borrows `directory` until the placement ends. */
MUST_USE struct error *placement_in_directory(struct placement *placement, struct cleanup *cleanup,
                                              int connection, int directory,
                                              const char *path_in_target);

/* Removes the file. That is right once the runtime has replied, or was never asked. */
void placement_deinit(struct placement *placement);

/* Leaves the file to be removed when the runtime has got round to the request. */
void placement_abandon(struct placement *placement);
