/* Something that the daemon does for its targets beyond metrics: profiles, or incidents. */
#pragma once

#include "capture/process/exit_watch.h"
#include "watch/http_server.h"
#include "watch/identity.h"
#include "watch/signals.h"
#include "watch/worker.h"

enum {
    MAX_FEATURES = 2
};

/* A watched process, as a feature sees it in the daemon. */
struct watched {
    struct identity identity;
    struct signals signals;
    char label[LABEL_SIZE + 32]; /* for messages: "Shop (1234)" */
    bool is_traced;              /* its tracer runs, and has started its session */
    void *states[MAX_FEATURES];  /* each feature's own, by its index */
};

/* To every part of its tracer. It is an error if none runs just now. */
MUST_USE struct error *watched_send(struct watched *watched, const struct message *message);

/* Ends its tracer, and starts another if a feature wants one: for settings that have changed. */
void watched_restart_tracer(struct watched *watched);

struct exposition;
struct feature;
struct tracer;

/* They are called from the daemon's loop, so none may wait. Any but the last may be NULL. */
struct feature_operations {
    struct error *(*admit)(struct feature *feature, struct watched *target);

    /* Once a second, with new signals. */
    void (*measure)(struct feature *feature, struct watched *target);

    /* Whether it needs the target's events. It is asked once a second. */
    bool (*wants_tracer)(struct feature *feature, const struct watched *target);

    /* Only this one is called in the tracer, on its copy of the daemon; see tracer_add(). */
    struct error *(*join_tracer)(struct feature *feature, const struct watched *target,
                                 struct tracer *tracer);

    /* From any part of the tracer. */
    void (*receive)(struct feature *feature, struct watched *target, const struct message *message);

    /* Its tracer has exited, and it is freed next. `end` is NULL if the process goes on. */
    void (*dismiss)(struct feature *feature, struct watched *target, const struct process_end *end);

    /* After SIGHUP. On an error, which is logged, it must go on as before. */
    struct error *(*reload)(struct feature *feature);

    /* Adds its own health to /metrics. */
    void (*expose)(struct feature *feature, struct exposition *exposition);

    /* For a path that it may have a page at. True if it answers, now or later. */
    bool (*serve)(struct feature *feature, struct http_server *server,
                  const struct http_request *request);

    /* The daemon is about to end, and turns its loop for a few seconds while this is true. */
    bool (*is_finishing)(struct feature *feature);

    /* All targets have been dismissed by then. */
    void (*destroy)(struct feature *feature);
};

/* Implementations embed it, and set `operations`. */
struct feature {
    const struct feature_operations *operations;
    struct loop *loop; /* the daemon's, whose observer is the log; set by daemon_add() */
    size_t index;
    bool joins_any_tracer; /* also one that it has not wanted, since it may later */
};
