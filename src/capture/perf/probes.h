/* The kinds of perf event that a recording opens for each thread, as far as it is allowed to. */
#pragma once

#include "base/observer.h"
#include "capture/perf/access.h"
#include "capture/perf/tracefs.h"
#include "model/schema.h"

/* A tracepoint of the caller's. Each hit becomes an event of that type, with only a stack. */
struct perf_mark {
    uint64_t tracepoint;
    const struct event_type *type; /* NULL for none */
};

struct perf_request {
    uint64_t frequency; /* of CPU samples, a second; 0 for none */
    bool os_events;
    struct perf_mark mark;
};

enum probe_role {
    PROBE_CPU,
    PROBE_SWITCH,
    PROBE_OPEN_ENTRY,
    PROBE_OPEN_EXIT,
    PROBE_MARK,
};

enum {
    MAX_PROBES = 8
};

struct perf_probe {
    enum probe_role role;
    struct perf_event_attr attributes;
    struct tracepoint_field path;
    struct tracepoint_field path_address;
    struct tracepoint_field flags;
    struct tracepoint_field result;
};

struct probes {
    struct perf_probe items[MAX_PROBES]; /* the first also reports threads that come and go */
    size_t count;
    int64_t interval; /* between CPU samples */
    size_t deepest_chain;
    const struct event_type *mark_type;
    bool os_events;
    bool sees_kernel;
    bool counts_loss; /* reading an event gives the number of its lost records */
};

/* Tries each for the thread `tid`, and warns of what will be missing. Fails if all would be. */
MUST_USE struct error *probes_choose(struct probes *probes, const struct perf_request *request,
                                     pid_t tid, struct observer *observer);

/* Has each call chain come with as much of the thread's stack as rings of this size can afford. */
void probes_copy_stacks(struct probes *probes, size_t ring_size);

/* Leaves out file opens, which take most of the descriptors. False if there were none. */
bool probes_drop_files(struct probes *probes);
