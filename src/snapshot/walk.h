/* Adds every object in the regions of a snapshot, live or dead, to a graph. */
#pragma once

#include "snapshot/snapshot.h"

enum heap_fate {
    KEEP_HEAP,
    RELEASE_HEAP, /* each part is given up once it has been read, so no contents can be had later */
};

struct walk_outcome {
    uint64_t bytes;         /* of all regions */
    uint64_t missing_bytes; /* that the memory lacks */
    uint64_t first_damage;  /* the address of something that is no object, or 0 */
};

/* The objects come by rising address. A reference to something that is no object is NO_OBJECT. */
MUST_USE struct error *snapshot_walk(struct snapshot *snapshot, enum heap_fate fate,
                                     struct heap_graph *graph, struct walk_outcome *outcome);
