/* All that the viewer shows of a heap, in tables whose size does not follow the heap's. */
#pragma once

#include "analysis/heap/suspects.h"
#include "base/observer.h"
#include "model/table.h"

struct snapshot;

struct named_heap {
    const char *name;
    const struct root_set *roots;
    uint64_t objects; /* as every tool counts them, with the entries of a dump's roots */

    /* Both are NULL, unless the suspects are to show some of what they hold. */
    struct error *(*take_samples)(struct suspects *suspects, const struct root_set *roots,
                                  struct snapshot *contents);
    struct snapshot *contents;
};

/*
 * Summarises the last of one or two heaps, and the growth since the first.
 * It tells what it omits.
 */
MUST_USE struct error *heap_summary_write(const struct named_heap *heaps, size_t count,
                                          struct observer *observer, struct table *table);
