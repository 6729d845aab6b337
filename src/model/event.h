/* The one form that every event takes, whatever recorded it. */
#pragma once

#include "base/cursor.h"
#include "model/schema.h"

/* As Windows lays it out: the first three groups are little-endian. */
struct guid {
    uint8_t bytes[16];
};

struct stack {
    const uint64_t *addresses; /* leaf first */
    size_t depth;
};

enum {
    NO_STACK = 0
};

/* No time is further from 0, so the difference of two cannot overflow. */
#define LATEST_TIME (INT64_MAX / 2)

/* Borrowed from its source, until the source is next asked for one. */
struct event {
    const struct event_type *type;
    int64_t time;     /* nanoseconds since the source's start */
    uint64_t tid;     /* 0 if unknown */
    uint32_t process; /* in the catalog, which has its pid */
    uint32_t cpu;
    uint32_t stack; /* in the catalog, or NO_STACK */
    uint32_t size;
    const uint8_t *payload;
    const struct guid *activity; /* these three may be NULL */
    const struct guid *related_activity;
    const struct stack *lent_stack; /* in place of `stack`: see source_options */
    uint8_t pointer_size;
};

/* Events that lie side by side. */
struct event_span {
    const struct event *first;
    const struct event *end;
};

/* The provider of the events that clrlens itself makes. */
#define OWN_PROVIDER "clrlens"

/* Loss is an event too, in the place of the lost ones. Its payload is their 64-bit Count. */
#define LOSS_EVENT "EventsLost"
extern const struct event_type events_lost;

static inline bool event_is_loss(const struct event *event)
{
    return event->type == &events_lost;
}

static inline struct cursor event_payload(const struct event *event)
{
    return cursor_over(event->payload, event->size);
}

/*
 * Lets a copy of an event outlive its source: it gets a payload of its own, and loses what else it
 * borrowed. After an error it has no payload to free.
 */
MUST_USE struct error *event_detach(struct event *event);

static inline void event_free_payload(const struct event *detached)
{
    free((void *)detached->payload);
}
