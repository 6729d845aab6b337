/* Has a runtime walk its heap, and receives the walk through ETW. It needs no diagnostics pipe. */
#pragma once

#include "capture/eventpipe/heap_walk.h"

/*
 * Dispatches the modules, then the walk. Loss is no error, nor is a process that dies once objects
 * have arrived: `sink->info` shows both, with lost buffers as its damaged parts.
 */
MUST_USE struct error *etw_walk_heap(struct ipc_client *client,
                                     const struct heap_walk_options *options,
                                     struct heap_sink *sink);
