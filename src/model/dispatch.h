/*
 * Hands each event to those who asked for it, with the fields that they named. Names are looked up
 * once for each event type, and an event that nobody wants costs one array access.
 *
 *     static const struct subscription subscriptions[] = {
 *         {CLR_RUNTIME, "GCStart", on_start, {"Count", "Depth"}},
 *         {0},
 *     };
 */
#pragma once

#include "base/vec.h"
#include "model/payload.h"
#include "model/source.h"

enum {
    MAX_SUBSCRIBED_FIELDS = 16
};

/* `fields` are in the subscription's order. One that this event lacks is null. */
typedef struct error *event_handler(void *context, const struct event *event,
                                    const struct value *fields);

struct subscription {
    const char *provider; /* these two are globs */
    const char *event;
    event_handler *handle;
    const char *fields[MAX_SUBSCRIBED_FIELDS];
};

/* Zero-initialised, it has no subscribers. */
struct dispatcher {
    VEC(struct subscriber) subscribers;
    VEC(struct route) routes; /* by the type's index */
    VEC(struct binding) bindings;
    struct payload_decoder decoder;
    bool is_closed; /* to new subscribers, who would miss the types that are being ignored */
};

void dispatcher_deinit(struct dispatcher *dispatcher);

/* The list ends with a zeroed entry, and is borrowed. Handlers run in the order subscribed. */
MUST_USE struct error *dispatcher_subscribe(struct dispatcher *dispatcher,
                                            const struct subscription *subscriptions,
                                            void *context);

MUST_USE struct error *dispatch(struct dispatcher *dispatcher, const struct event *event);

/* Whether an event of this type was dispatched, and went to nobody. */
bool dispatcher_has_no_use_for(const struct dispatcher *dispatcher, const struct event_type *type);

/* If the event goes to nobody, its type is added to `ignored`. */
MUST_USE struct error *dispatch_or_ignore(struct dispatcher *dispatcher, const struct event *event,
                                          struct ignored_types *ignored);

/* Dispatches every event that the source has left. */
MUST_USE struct error *dispatch_all(struct dispatcher *dispatcher, struct source *source);
