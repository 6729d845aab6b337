/* Several sources as one, in one order of time. */
#pragma once

#include "model/source.h"

struct merger_options {
    struct observer *observer; /* is told at the end how many duplicates were dropped */
    int64_t start_utc;         /* these two are of the merger's time 0 */
    int64_t start_clock;
    bool drops_duplicates; /* see duplicates.h; it needs sources that keep time order */
};

/* Its info sums up that of its sources, and is complete only if all of theirs are. */
MUST_USE struct error *merger_create(const struct merger_options *options, struct source **merger);

/*
 * Takes over a source of the same catalog, also when it fails. Add all before the first event is
 * asked for. `start` is the source's time 0 on the merger's clock, and `name` is borrowed for
 * errors. A source is read only once its start draws near, and is destroyed when it ends.
 */
MUST_USE struct error *merger_add(struct source *merger, struct source *source, const char *name,
                                  int64_t start);
