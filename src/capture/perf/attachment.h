/*
 * The open perf events: one for each probe, CPU and thread that was there. Later threads and
 * children inherit theirs, and all go when the descriptors do, however clrlens ends.
 */
#pragma once

#include "base/map.h"
#include "capture/perf/probes.h"
#include "capture/perf/rings.h"
#include "capture/perf/task.h"

/* Set `observer`, fill in `probes` and `rings`, and leave the rest zero. */
struct attachment {
    struct observer *observer;
    struct probes probes;
    struct rings rings;
    VEC(int) fds;
    struct map probe_numbers; /* by the id that an event's records bear */
    struct map covered;       /* the tids that have events, or are known to have inherited them */
};

void attachment_deinit(struct attachment *attachment);

/* Covers the next program that a descendant of ours executes, from its first instruction. */
MUST_USE struct error *attachment_await_exec(struct attachment *attachment);

/*
 * Covers the threads of a process and its descendants, and leaves in `added` those that were not
 * covered yet. On any call but the first, they may have inherited some of the events as well.
 */
MUST_USE struct error *attachment_cover(struct attachment *attachment, pid_t pid,
                                        struct family *added);

/* Stops the events. Gives the number of records that they have lost, or 0 if it is unknown. */
uint64_t attachment_stop(struct attachment *attachment);
