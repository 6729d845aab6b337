/*
 * The runtime ends a session of Meters by joining their thread, under the lock of all EventSources.
 * At its first collection that thread may create an EventSource, and so need the lock. A session
 * that is stopped just then leaves both waiting for good, and the process can no longer exit.
 */
#pragma once

#include "capture/eventpipe/request.h"

/* On the monotonic clock. Zero-initialised, there is none. */
struct first_collection {
    int64_t from;
    int64_t until;
};

/* For a session that has just started. */
struct first_collection first_collection_of(const struct eventpipe_request *request);

/* How long it is from now until the session may be stopped. */
int64_t first_collection_delay(struct first_collection collection);
