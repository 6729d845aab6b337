/* One way of tracing a live TARGET, such as EventPipe or perf. They are in backends/. */
#pragma once

#include "capture/record/mixer.h"
#include "session/live_settings.h"

/* What a session shares with its back ends. */
struct backend_context {
    const struct live_settings *settings;
    struct observer *observer;
    struct loop loop;
    struct cleanup cleanup;
    struct mixer mixer;               /* they add their feeds to it */
    struct launch_request launch;     /* whose `command` is NULL if nothing is launched */
    VEC(struct ipc_client *) targets; /* in the order in which they were given, or came */
    bool is_exit_held;                /* of the first, by a back end */
};

/* What a recording lacks. */
struct gaps {
    uint64_t lost_events; /* that no back end has explained yet */
    bool lacks_others;    /* which were never counted as lost */
};

struct backend;

/* Any but the last may be NULL. All back ends take a step before any takes the next. */
struct backend_operations {
    /* Before the TARGET is found or launched; the last added goes first. */
    struct error *(*prepare)(struct backend *backend);

    /* The targets are known, and nothing traces them yet. */
    struct error *(*attach)(struct backend *backend);

    /* Returns when it records. */
    struct error *(*start)(struct backend *backend);

    /* For a runtime that comes after that. It is called from the loop. */
    struct error *(*admit)(struct backend *backend, struct ipc_client *client);

    /* Is shown all events in time order. It may replace one, also with NULL. */
    struct error *(*join)(struct backend *backend, const struct event **event);

    /* At the end, the last added first: warns of its share of the gaps. */
    void (*explain)(struct backend *backend, struct gaps *gaps);

    /* Before a command is ended or waited for: lets go of it. */
    void (*release)(struct backend *backend);

    /* Its feeds have gone by then. */
    void (*destroy)(struct backend *backend);
};

/* Implementations embed it. */
struct backend {
    const struct backend_operations *operations;
    bool is_needed_by_command;       /* if it cannot attach, that is ended before it has run */
    struct backend_context *context; /* set by live_add() */
};

/* As `destroy`, for one that begins with its `struct backend` and owns nothing. */
static inline void backend_free(struct backend *backend)
{
    free(backend);
}

static inline struct ipc_client *first_target(const struct backend *backend)
{
    return backend->context->targets.items[0];
}
