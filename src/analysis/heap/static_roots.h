/* Reads the entries of a GCBulkRootStaticVar event. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

struct static_root {
    uint64_t id;      /* where the field lies */
    uint64_t address; /* of its object */
    uint64_t value_type;
    bool is_thread_local;
    const char *field;
};

struct static_roots {
    struct cursor payload; /* overrun if the event is damaged */
    uint32_t left;
};

struct static_roots static_roots_in(const struct event *event);

/* The field's name replaces the contents of `text`. */
bool static_roots_next(struct static_roots *roots, struct buffer *text, struct static_root *root);
