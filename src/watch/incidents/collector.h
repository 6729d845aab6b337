/* Fills an incident's folder: its captures, its findings, its page and its manifest. */
#pragma once

#include "jobs/pause_budget.h"
#include "watch/incidents/store.h"

/* It borrows all. */
struct collection_task {
    const struct store *store;
    const struct incident *incident;
    uint64_t quota;
    struct pause_budget pauses;
};

/* What the worker sends, as MESSAGE_COLLECTED: after the captures, and again at the end. */
struct collection_report {
    int64_t pause;
    bool is_complete;
};

/* For a worker, whose directory and priority it changes. All is on the disk when it returns. */
MUST_USE struct error *collect_incident(void *task, int socket, struct observer *observer);
