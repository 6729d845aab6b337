/* The events that name all code which is loaded now, kept to begin a new file with. */
#pragma once

#include "capture/record/naming.h"

struct kept_event {
    struct event event; /* of an opening type; it owns its payload */
    uint64_t key;
    bool is_module;
};

/* Set `types.catalog`, and leave the rest zero. */
struct loaded_code {
    VEC(struct kept_event) kept;
    struct map places; /* in `kept`, by key */
    uint64_t bytes;
    struct opening_types types;
};

void loaded_code_deinit(struct loaded_code *code);

/* Keeps or forgets, as the event says. */
MUST_USE struct error *loaded_code_note(struct loaded_code *code, const struct naming_event *naming,
                                        const struct event *event);
