/* All that the viewer shows of a trace, in tables whose size does not follow the trace's. */
#pragma once

#include "analysis/trace.h"
#include "base/observer.h"
#include "model/table.h"

struct trace_digest;

/* Subscribes to the trace's events. */
MUST_USE struct error *trace_digest_create(struct trace *trace, struct trace_digest **digest);
void trace_digest_destroy(struct trace_digest *digest);

/* For CLEANUP. */
static inline void trace_digest_cleanup(struct trace_digest **digest)
{
    trace_digest_destroy(*digest);
}

/* Once all is read. It tells what it omits, and warns of samples that are known to be wrong. */
MUST_USE struct error *trace_digest_write(struct trace_digest *digest, const char *name,
                                          struct observer *observer, struct table *table);

/* Whether the filters picked any of a heap walk, and of which process the last was. */
bool trace_digest_has_heap_walk(const struct trace_digest *digest, uint32_t *pid);
