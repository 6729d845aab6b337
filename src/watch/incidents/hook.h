/* Runs the user's command on each finished incident, one at a time, and at least once. */
#pragma once

#include "watch/incidents/store.h"
#include "watch/rules/config.h"
#include "watch/worker.h"

/* Set the first three members, and leave the rest zero. */
struct hook_runner {
    struct loop *loop;
    const struct store *store;
    const struct incident_config *config;

    struct worker worker;
    char incident[INCIDENT_NAME_SIZE]; /* on which it runs */
    uint64_t failures;
    bool is_stopping;
};

/* Finds out now, and not in the night of the first incident, that the program cannot be run. */
MUST_USE struct error *hook_check(const struct incident_config *config);

/* Starts it on the oldest incident that waits for it, unless it runs. */
void hook_runner_wake(struct hook_runner *runner);

/* Ends the command, which the next daemon runs again, and starts no other. */
void hook_runner_stop(struct hook_runner *runner);
void hook_runner_deinit(struct hook_runner *runner);
