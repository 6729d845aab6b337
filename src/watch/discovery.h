/*
 * Finds .NET processes as they come.
 *
 * Reading a process's command line, environment or files can wait for that process, without end.
 * So the daemon only looks for programs that are new and have threads, and a worker probes each.
 */
#pragma once

#include "base/map.h"
#include "watch/identity.h"
#include "watch/selection.h"
#include "watch/worker.h"

/* Set the first three, and leave the rest zero. */
struct discovery {
    const struct selection *selection;
    struct loop *loop;

    /* Once for each process, unless it declines. It borrows the runtime's socket, as O_PATH. */
    bool (*on_found)(struct discovery *discovery, const struct identity *identity, int socket_file);

    size_t unreachable; /* selected processes that were not found for a reason that was logged */
    uint64_t scans;
    LIST_HEAD(, candidate) candidates;
    struct map by_pid;
};

/* A chosen pid that does not exist is an error. One that is used again is not chosen. */
MUST_USE struct error *discovery_start(struct discovery *discovery);
void discovery_deinit(struct discovery *discovery);

/* Call it once a second. */
MUST_USE struct error *discovery_scan(struct discovery *discovery);
