/*
 * A thread that tells the agent how many more pages the target may take while its copy lives; see
 * base/snapshot_protocol.h. It also sends the heartbeats, since reading a copy turns no loop.
 */
#pragma once

#include <pthread.h>

#include "base/pin.h"
#include "capture/process/memory.h"

/* Set the first five, of which it owns the gauge, and leave the rest zero. */
struct copy_watch {
    struct process process;
    struct memory_gauge gauge;
    uint64_t reserve;
    int socket;
    int channel;

    bool is_running;
    pthread_t thread;
    struct pin pin;
};

/* The first limit has been sent when it returns. */
MUST_USE struct error *copy_watch_start(struct copy_watch *watch);

/* Shuts the socket down, which ends the copy. */
void copy_watch_deinit(struct copy_watch *watch);
