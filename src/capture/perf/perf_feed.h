/* What the kernel sees of a process and its descendants: CPU samples, switches, files, forks. */
#pragma once

#include "base/loop.h"
#include "capture/perf/probes.h"
#include "capture/process/process.h"
#include "capture/record/feed.h"

/* The feed keeps it up to date. */
struct perf_outcome {
    bool sees_kernel;
    uint64_t lost;      /* for want of room */
    uint64_t throttled; /* an estimate */
    size_t buffer_bytes;
};

struct perf_feed_options {
    struct perf_request request;
    const struct process *processes; /* none stands for the command that clrlens launches next */
    size_t process_count;
    struct catalog *catalog;
    struct loop *loop;
    struct perf_outcome *outcome;
};

/* Starts recording, until the processes end. An error says what forbids perf events. */
MUST_USE struct error *perf_feed_create(const struct perf_feed_options *options,
                                        struct feed **feed);
