/* The heap graph of a snapshot: what a walk after a full collection would have given. */
#pragma once

#include "snapshot/walk.h"

/*
 * Fills an empty graph, which the caller deinitialises even if this fails. A heap that is damaged
 * or partly missing gives an incomplete one. One that is not there at all is an error.
 */
MUST_USE struct error *snapshot_build_graph(struct snapshot *snapshot, enum heap_fate fate,
                                            struct heap_graph *graph);
