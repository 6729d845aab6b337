/* All that the viewer shows of a trace, in tables whose size does not follow the trace's. */
#pragma once

#include "analysis/trace.h"
#include "base/observer.h"
#include "model/table.h"

struct trace_summary;

/* Subscribes to the trace's events. */
MUST_USE struct error *trace_summary_create(struct trace *trace, struct trace_summary **summary);
void trace_summary_destroy(struct trace_summary *summary);

/* For CLEANUP. */
static inline void trace_summary_cleanup(struct trace_summary **summary)
{
    trace_summary_destroy(*summary);
}

/* Once all is read. It tells what it omits, and warns of samples that are known to be wrong. */
MUST_USE struct error *trace_summary_write(struct trace_summary *summary, const char *name,
                                           struct observer *observer, struct table *table);

/* Whether the filters picked any of a heap walk, and of which process the last was. */
bool trace_summary_has_heap_walk(const struct trace_summary *summary, uint32_t *pid);
