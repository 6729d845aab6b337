/* Which strings does the heap hold more than once, and who holds the copies? */
#pragma once

#include "model/table.h"
#include "snapshot/snapshot.h"

/* The graph is that of the snapshot, whose heap has been kept. */
MUST_USE struct error *heap_strings(struct snapshot *snapshot, const struct heap_graph *graph,
                                    struct table *table);
