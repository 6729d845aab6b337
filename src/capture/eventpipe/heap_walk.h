/* Has a runtime walk its heap, and receives the walk over EventPipe. */
#pragma once

#include "capture/heap_sink.h"
#include "capture/ipc/client.h"

struct heap_walk_options {
    uint64_t buffer_bytes; /* 0 to size it from the heap */
    bool is_forced;        /* even if the buffer may not fit, or assemblies keep being unloaded */
};

/*
 * Dispatches the walk, then the modules. Lost events are no error, nor is a process that dies once
 * objects have arrived: `sink->info` shows both.
 */
MUST_USE struct error *eventpipe_walk_heap(struct ipc_client *client,
                                           const struct heap_walk_options *options,
                                           struct heap_sink *sink);
