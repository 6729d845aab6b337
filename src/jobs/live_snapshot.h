/* A snapshot of a live process, which is paused only to be forked. */
#pragma once

#include "base/outfile.h"
#include "jobs/heap_capture.h"
#include "jobs/snapshot_input.h"

/*
 * Each of these is for a target that heap_await_moment() has returned for. The copy of the process
 * lives until the input is deinitialised; only then call heap_conclude().
 */
MUST_USE struct error *live_snapshot_open(const struct heap_capture_settings *settings,
                                          struct ipc_client *client, struct snapshot_input *input);

/* Fills an empty graph, and ends the copy. The caller frees the graph even if this fails. */
MUST_USE struct error *live_snapshot_graph(const struct heap_capture_settings *settings,
                                           struct ipc_client *client, struct heap_graph *graph);

/* Writes an ELF core, which is left to be published, and ends the copy. */
MUST_USE struct error *live_snapshot_core(const struct heap_capture_settings *settings,
                                          struct ipc_client *client, struct outfile *file,
                                          int64_t *pause);
