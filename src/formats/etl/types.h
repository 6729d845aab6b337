/* Gives each record its event type, from the best description that there is of it. */
#pragma once

#include "formats/etl/embedded.h"
#include "formats/etl/system_events.h"
#include "model/catalog.h"

enum {
    NO_FIELD = -1
};

struct record_type {
    const struct event_type *event;
    enum record_role role;
    bool is_runtime; /* the runtime may send its stack next */
    bool is_rundown; /* of the kernel, whose header has the thread that asked for it */
    int pid_offset;  /* in a payload of the kernel's, or NO_FIELD */
    int tid_offset;
};

/* Set the first three members, and leave the rest zero. */
struct record_types {
    struct catalog *catalog;
    const struct descriptions *descriptions;
    const struct embedded_manifests *embedded;
    struct interner keys;
    VEC(struct record_type) items;
    struct buffer key;
};

void record_types_deinit(struct record_types *types);

/* The type is valid until the next call. It is settled when it is first asked for. */
MUST_USE struct error *record_types_find(struct record_types *types,
                                         const struct etl_record *record,
                                         const struct record_type **type);
