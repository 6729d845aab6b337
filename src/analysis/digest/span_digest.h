/* What the viewer's timeline shows one by one: collections, and the application's activities. */
#pragma once

#include "analysis/activities.h"
#include "analysis/collections.h"
#include "analysis/digest/lanes.h"
#include "analysis/digest/tracks.h"

/* Set the first three, which it borrows, and leave the rest zero. It must not be moved. */
struct span_digest {
    struct trace *trace;
    struct lanes *lanes;
    struct tracks *tracks;
    struct collections collections;
    struct activities activities;
    struct interner names;
    VEC(struct kept_span) longest;
    uint64_t activity_count;
};

MUST_USE struct error *span_digest_subscribe(struct span_digest *digest);
void span_digest_deinit(struct span_digest *digest);

/*
 * Once all is read, adds the pauses and the bytes between collections to the tracks. Then it writes
 * the tables `collections` and `activities`, and tells what it omits.
 */
MUST_USE struct error *span_digest_write(struct span_digest *digest, struct observer *observer,
                                         struct table *table);
