/* What live.c and live_connect.c share. Everything else goes through session/live.h. */
#pragma once

#include "session/live.h"
#include "session/memory_watch.h"

struct live {
    enum {
        LIVE_NEW,
        LIVE_CONNECTING,
        LIVE_CONNECTED,
        LIVE_STARTED,
        LIVE_FINISHED
    } state;
    struct backend_context context;
    struct caller *caller;
    VEC(struct backend *) backends;
    size_t started_count;          /* of those */
    VEC(struct backend *) joiners; /* those that are to see each event */
    struct launch launch;
    struct ipc_listener *port; /* that the user has named */
    struct memory_watch memory;
    int64_t stop_at;
    int64_t interrupted_at; /* 0 if it was not */
    size_t untraced_count;  /* of runtimes that were only resumed */
    bool needs_pipe;
    char several_label[32];
};
