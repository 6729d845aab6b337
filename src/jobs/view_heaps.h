/* The heaps of a page: one, or an earlier and a later one. */
#pragma once

#include "analysis/viewer/heap_summary.h"
#include "jobs/heap_input.h"

enum {
    MAX_VIEWED_HEAPS = 2
};

/* Set the observer, and leave the rest zero. It may then be deinitialised. */
struct view_heaps {
    struct observer *observer;
    struct rooted_heap heaps[MAX_VIEWED_HEAPS];
    struct named_heap named[MAX_VIEWED_HEAPS];
    size_t count;
};

void view_heaps_deinit(struct view_heaps *heaps);

MUST_USE struct error *view_heaps_read(struct view_heaps *heaps, struct data_file *file,
                                       uint32_t pid, const struct symbol_settings *symbols);
MUST_USE struct error *view_heaps_read_snapshot(struct view_heaps *heaps,
                                                struct snapshot_input *input);

/* With `contents`, the snapshot of the last heap, the page also gets what some objects hold. */
MUST_USE struct error *view_heaps_write(struct view_heaps *heaps, struct snapshot *contents,
                                        struct table *page);
