/*
 * Everything that the viewer sums over a range of time: the samples of each metric, the count of
 * each kind of event, and the pauses. A track is one such series, in one lane, at one stack.
 */
#pragma once

#include "analysis/trace.h"
#include "analysis/viewer/time_grid.h"
#include "base/observer.h"
#include "model/stack_sums.h"
#include "model/table.h"

enum series_family {
    SERIES_METRIC,    /* its member is the place in metrics[] */
    SERIES_EVENTS,    /* its member is the kind of event */
    SERIES_PAUSED,    /* nanoseconds */
    SERIES_ALLOCATED, /* bytes, as the collections tell */
    SERIES_LOST,
    SERIES_BUSY, /* a metric's time where it passed, for a whole process in one of its lanes */
};

struct track {
    enum series_family family;
    uint32_t member;
    uint32_t lane;
    uint32_t site; /* these two are for metrics */
    uint32_t label;
};

/* Zero-initialised, it is empty. */
struct tracks {
    struct stack_sums sums;
    struct time_grid grid; /* its rows are theirs */
};

void tracks_deinit(struct tracks *tracks);

MUST_USE struct error *tracks_add(struct tracks *tracks, struct track track, int64_t time,
                                  uint64_t weight);

/* Shares the weight evenly among the slices of a period. */
MUST_USE struct error *tracks_spread(struct tracks *tracks, struct track track,
                                     struct period period, uint64_t weight);

/*
 * Once all is read, gives up detail until at most `max_cells` are left, and says so. Then it writes
 * the tree `stacks`, and the tables `tracks` and `cells`. It ends the adding.
 */
MUST_USE struct error *tracks_write(struct tracks *tracks, struct trace *trace, size_t max_cells,
                                    struct observer *observer, struct table *table);
