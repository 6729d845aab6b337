/* The classes that declare static fields, as the agent tells after a heap walk. */
#pragma once

#include "base/pin.h"
#include "model/dispatch.h"

/* Zero-initialised, it is empty. */
struct static_names {
    struct interner names;  /* "Shop.Cache.sessions" */
    struct map by_slot;     /* the name's id */
    struct interner fields; /* of those whose slot is unknown: "sessions" */
    VEC(uint32_t) by_field; /* the name's id, unless several classes have such a field */
    struct pin pin;
};

MUST_USE struct error *static_names_subscribe(struct static_names *statics,
                                              struct dispatcher *dispatcher);
void static_names_deinit(struct static_names *statics);

/* The field's name after that of its class; or as it is, if the class is not known for sure. */
const char *static_names_find(const struct static_names *statics, uint64_t slot, const char *field);
