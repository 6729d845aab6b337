/* A few of the keys or items that each suspect's collection holds. */
#pragma once

#include "analysis/heap/suspects.h"
#include "snapshot/snapshot.h"

/* Fills in `samples`. The suspects are of the snapshot's graph, and its heap has been kept. */
MUST_USE struct error *suspects_take_samples(struct suspects *suspects,
                                             const struct root_set *roots,
                                             struct snapshot *snapshot);
