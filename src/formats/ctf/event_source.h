/*
 * The runtime hands LTTng the events of every EventSource as one event of its own, with the fields
 * in a text that is nearly JSON. This makes them the application's events again.
 */
#pragma once

#include "base/buffer.h"
#include "model/catalog.h"

struct event_source_kind {
    const struct event_type *type;
    size_t head_size; /* of the id and the two names, with which its signature begins */
};

/* Zero-initialised, it is ready. */
struct event_source_unpacker {
    struct interner signatures;
    VEC(struct event_source_kind) kinds; /* by signature */
    uint32_t latest[256]; /* by the low byte of an event's id, the signature that it last had */
    struct buffer signature;
    struct buffer payload;
};

void event_source_unpacker_deinit(struct event_source_unpacker *unpacker);

/*
 * Replaces the event's type and its payload, which has the 32-bit id, then the event's name, the
 * source's name and the text, in UTF-8. A text that can be read in no way or in several stays
 * whole, as the field Payload.
 */
MUST_USE struct error *event_source_unpack(struct event_source_unpacker *unpacker,
                                           struct catalog *catalog, struct event *event);
