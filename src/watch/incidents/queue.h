/*
 * Takes incidents from their beginning to their place among the finished ones. Each has a worker,
 * which first captures and then writes the summary. Only one captures at a time.
 */
#pragma once

#include "watch/incidents/collector.h"
#include "watch/incidents/hook.h"

/* A process's pauses. The debt falls evenly, by the whole budget in an hour. */
struct pause_account {
    int64_t debt;
    int64_t time; /* at which it was that */
};

/* Zero-initialised, it may be deinitialised. */
struct incident_queue {
    struct loop *loop;
    const struct store *store;
    const struct incident_config *config;
    TAILQ_HEAD(, queued_incident) unfinished; /* the oldest first */
    size_t count;
    struct worker quota_worker;
    bool is_quota_due;
    char latest[INCIDENT_NAME_SIZE]; /* the incident that was finished last */
    struct hook_runner hook;
    bool is_stopping;

    uint64_t failures; /* incidents that lack something, or that could not be begun */
    uint64_t bytes;    /* of the finished ones, when the quota was last seen to */
};

/* Borrows all three, and takes up what an earlier daemon has left. */
void incident_queue_init(struct incident_queue *queue, struct loop *loop, const struct store *store,
                         const struct incident_config *config);

/* Those that are unfinished are published as they are. */
void incident_queue_deinit(struct incident_queue *queue);

/* Whether the process has an unfinished incident of this rule, or with NULL of any. */
bool incident_queue_has(const struct incident_queue *queue, const struct process *process,
                        const char *rule);

/* Makes its folder. Nothing more happens before incident_queue_wake(). */
MUST_USE struct error *incident_queue_add(struct incident_queue *queue,
                                          const struct incident *incident,
                                          struct pause_account *pauses, struct incident **added);

/* Starts whatever is due. */
void incident_queue_wake(struct incident_queue *queue);

/* For a ring that nothing writes to any more: gives it to the process's incidents that lack one. */
void incident_queue_share_ring(const struct incident_queue *queue, const struct process *process);

/* The files of a process that has ended go once no incident needs them. */
void incident_queue_dismiss(struct incident_queue *queue, const struct process *process,
                            bool has_ended);

/* Cuts the work short, and says whether some still goes on. */
bool incident_queue_stop(struct incident_queue *queue);
