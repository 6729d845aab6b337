/*
 * The threads that have long been waiting when a trace ends. A wait for a lock that began during
 * the recording has an event, with the owner; any other shows only as samples that never move.
 */
#pragma once

#include "analysis/profile/lock_waits.h"
#include "base/pin.h"

enum stuck_kind {
    STUCK_AT_LOCK,
    STUCK_IN_USER_FRAME, /* at a `lock` before .NET 10, or in native code */
    STUCK_IN_REQUEST,    /* at anything else, such as a task or a semaphore */
};

struct stuck_thread {
    uint32_t process;
    uint32_t site;
    uint64_t tid;
    uint64_t owner; /* of the lock, when the wait began; or 0 */
    struct period period;
    enum stuck_kind kind;
    uint32_t cycle; /* threads that wait for each other share a number from 1; else 0 */
};

/* Zero-initialised, it may be deinitialised. */
struct stuck_threads {
    VEC(struct stuck_thread) all; /* the longest wait first */
    uint32_t cycles;
    struct sampler *sampler;
    VEC(struct stall) stalls;
    struct map threads;
    int64_t latest_sample;
    struct pin pin;
};

/* Subscribes to the trace's events. */
MUST_USE struct error *stuck_threads_init(struct stuck_threads *stuck, struct trace *trace);
void stuck_threads_deinit(struct stuck_threads *stuck);

/* Fills the list, once all is read. */
MUST_USE struct error *stuck_threads_find(struct stuck_threads *stuck,
                                          const struct lock_sampler *locks);

/* Where the owner of the lock was last seen, if it was. */
bool stuck_threads_owner_site(const struct stuck_threads *stuck, const struct stuck_thread *thread,
                              uint32_t *site);
