/* All that the viewer shows of a heap, in tables whose size does not follow the heap's. */
#pragma once

#include "analysis/heap/suspects.h"
#include "base/observer.h"
#include "model/table.h"

struct named_heap {
    const char *name;
    const struct root_set *roots;
    uint64_t objects; /* as every tool counts them, with the entries of a dump's roots */
};

/*
 * Summarises the last of one or two heaps, whose suspects are given, and the growth since the
 * first. It tells what it omits.
 */
MUST_USE struct error *heap_summary_write(const struct named_heap *heaps, size_t count,
                                          const struct suspects *suspects,
                                          struct observer *observer, struct table *table);
