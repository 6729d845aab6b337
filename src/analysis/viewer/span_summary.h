/* What the viewer's timeline shows one by one: collections, and the application's activities. */
#pragma once

#include "analysis/activities.h"
#include "analysis/collections.h"
#include "analysis/viewer/lanes.h"
#include "analysis/viewer/tracks.h"
#include "base/pin.h"

/* Set the first three, which it borrows, and leave the rest zero. */
struct span_summary {
    struct trace *trace;
    struct lanes *lanes;
    struct tracks *tracks;
    struct collections collections;
    struct activities activities;
    struct interner names;
    VEC(struct kept_span) longest;
    uint64_t activity_count;
    struct pin pin;
};

MUST_USE struct error *span_summary_subscribe(struct span_summary *summary);
void span_summary_deinit(struct span_summary *summary);

/*
 * Once all is read, adds the pauses and the bytes between collections to the tracks. Then it writes
 * the tables `collections` and `activities`, and tells what it omits.
 */
MUST_USE struct error *span_summary_write(struct span_summary *summary, struct observer *observer,
                                          struct table *table);
