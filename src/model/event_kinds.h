/*
 * Numbers the kinds of event, from 0. Each source and each version of an event has a type of its
 * own, but people know them by one provider and name.
 */
#pragma once

#include "base/intern.h"
#include "model/schema.h"

/* Zero-initialised, it is empty. */
struct event_kinds {
    struct interner names; /* the provider, a NUL, and the name */
    VEC(uint32_t) by_type; /* one more than the kind; 0 until the type is met */
};

void event_kinds_deinit(struct event_kinds *kinds);

/* For event_kind_of(). */
MUST_USE struct error *event_kinds_learn(struct event_kinds *kinds, const struct event_type *type);

static inline MUST_USE struct error *event_kind_of(struct event_kinds *kinds,
                                                   const struct event_type *type, uint32_t *kind)
{
    if (UNLIKELY(type->index >= kinds->by_type.count || kinds->by_type.items[type->index] == 0))
        TRY(event_kinds_learn(kinds, type));
    *kind = kinds->by_type.items[type->index] - 1;
    return NULL;
}

static inline const char *event_kind_provider(const struct event_kinds *kinds, uint32_t kind)
{
    return interner_get(&kinds->names, kind);
}

static inline const char *event_kind_name(const struct event_kinds *kinds, uint32_t kind)
{
    return strchr(event_kind_provider(kinds, kind), '\0') + 1;
}
