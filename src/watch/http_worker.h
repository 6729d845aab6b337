/* The side of http_server.h that runs in the worker, on libevent. */
#pragma once

#include "watch/http_server.h"

#define LONGEST_PROFILE (5 * MINUTE)

/* The data of MESSAGE_HTTP_RESPONSE. Its descriptor has the body, or else `reason` is that. */
struct http_response {
    enum http_status status;
    enum content_type type;
    char reason[512];
};

/* As a worker's task, with the server as its context. */
MUST_USE struct error *http_worker_run(void *server, int socket, struct observer *observer);
