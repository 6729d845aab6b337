/*
 * A snapshot's graph as the events of a heap walk, so that a trace can hold it. There was no
 * collection, so it has no GC's start and end, but the event SnapshotEnd of our own.
 */
#pragma once

#include "base/input.h"
#include "model/heap_graph.h"

/* The stream gives a whole nettrace, and borrows the graph. `pid` is the process's own number. */
MUST_USE struct error *walk_events_create(const struct heap_graph *graph, uint32_t pid,
                                          struct stream **stream);
