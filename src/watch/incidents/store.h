/*
 * The directory of incidents.
 *
 *     NAME/                      a finished incident, which gets here by one rename
 *     .clrlens/lock              held by the daemon
 *     .clrlens/unfinished/NAME/  an incident that is being made
 *     .clrlens/hooks/NAME        the hook has yet to run on that incident
 *     .clrlens/processes/ID/     a process's ring, its latest heap, and when each rule last fired
 *     .clrlens/removed/          the incident that the quota is removing
 *
 * Anybody may move or remove a finished incident at any time.
 */
#pragma once

#include <limits.h>

#include "base/observer.h"
#include "watch/incidents/incident.h"

#define RING_FILE "ring.nettrace"

/* Zero-initialised, it may be deinitialised. */
struct store {
    char *root; /* absolute */
    int lock;
};

/* Makes the directory if need be, and forgets the processes that have ended since the last run. */
MUST_USE struct error *store_init(struct store *store, const char *directory);
void store_deinit(struct store *store);

/* Of a directory, at or above it, in which another user could put links in the place of ours. */
void store_warn_of_owners(const struct store *store, struct observer *observer);

/* Returned by value. A `file` of "" gives the folder. */
struct store_path {
    char text[PATH_MAX];
};

struct store_path store_finished(const struct store *store, const char *name);
struct store_path store_unfinished(const struct store *store, const char *name, const char *file);
struct store_path store_process_file(const struct store *store, const struct process *process,
                                     const char *file);

MUST_USE struct error *store_add_process(const struct store *store, const struct process *process);
void store_remove_process(const struct store *store, const struct process *process);

/* For cool-downs that outlast the daemon. Times are UTC, and 0 stands for never. */
void store_note_firing(const struct store *store, const struct process *process, const char *rule);
int64_t store_last_firing(const struct store *store, const struct process *process,
                          const char *rule);

/* Names the incident, and makes its unfinished folder. */
MUST_USE struct error *store_begin(const struct store *store, struct incident *incident);
MUST_USE struct error *store_publish(const struct store *store, const char *name, bool has_hook);

/* Publishes, as they are, those that a daemon has left unfinished. */
void store_publish_rest(const struct store *store, bool has_hook, struct observer *observer);

/* The oldest incident on which the hook has yet to run. False if there is none. */
bool store_next_hook(const struct store *store, char name[INCIDENT_NAME_SIZE]);
bool store_forget_hook(const struct store *store, const char *name);

/*
 * Removes the oldest incidents until the rest fit, but never `spared` or the last one, and nothing
 * that a daemon has not made under that very name. It may take long. It warns if the disk would be
 * full before the quota.
 */
MUST_USE struct error *store_enforce_quota(const struct store *store, uint64_t quota,
                                           const char *spared, struct observer *observer,
                                           uint64_t *bytes);
