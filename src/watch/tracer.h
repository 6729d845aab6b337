/*
 * The worker that holds a live session on one target, for the features that need its events.
 *
 * It has a loop and a cleanup helper of its own. Code is named by one rundown at its start and by
 * the events of loading from then on, so there is none at its end. If it fails while the target
 * lives, the daemon starts another after a while.
 */
#pragma once

#include "session/live.h"
#include "watch/feature.h"

struct tracer_part;

/* None may wait for long, since the session is not read meanwhile. Any but the last may be NULL. */
struct tracer_part_operations {
    /* The session has started, and no event has been given. */
    struct error *(*start)(struct tracer_part *part);

    /* Every event of the shared session, in time order. Its stack is only lent: it has no id. */
    struct error *(*take)(struct tracer_part *part, const struct event *event);

    /* Likewise, and in one order with those, the events of feeds that parts have added. */
    struct error *(*take_other)(struct tracer_part *part, const struct event *event);

    /* After each turn of the loop: ten times a second, or more often. */
    struct error *(*tend)(struct tracer_part *part);

    /* From watched_send(). Kinds that are another part's are to be ignored. */
    struct error *(*obey)(struct tracer_part *part, const struct message *message);

    /* After the last event: the target has ended, or the tracer was told to. */
    struct error *(*finish)(struct tracer_part *part);

    void (*destroy)(struct tracer_part *part);
};

/* Implementations embed it, and set `operations`. */
struct tracer_part {
    const struct tracer_part_operations *operations;
    struct tracer *tracer; /* set by tracer_add() */
};

struct tracer {
    struct plan plan; /* features add to it as they join */
    struct catalog catalog;
    struct observer *observer;
    int socket;        /* for message_send() to the daemon */
    struct live *live; /* connected, but not yet started while features join */
    const struct feed *shared_feed;
    VEC(struct tracer_part *) parts;
};

/* Takes over the part, also when it fails. */
MUST_USE struct error *tracer_add(struct tracer *tracer, struct tracer_part *part);

/* The whole life of one. `join` lets the features join it. */
MUST_USE struct error *tracer_run(const struct process *process, int socket,
                                  struct observer *observer,
                                  struct error *(*join)(void *context, struct tracer *tracer),
                                  void *context);
