/*
 * The types of event that whoever reads a source has no use for. They are added as they turn up,
 * and the source may then step over their events, which is far quicker than to give them.
 */
#pragma once

#include "base/vec.h"
#include "model/schema.h"

/* Zero-initialised, it is empty. */
struct ignored_types {
    VEC(bool) by_index;
    uint64_t skipped_events; /* the sources count them here */
};

static inline void ignored_types_deinit(struct ignored_types *ignored)
{
    vec_deinit(&ignored->by_index);
}

static inline MUST_USE struct error *ignore_type(struct ignored_types *ignored,
                                                 const struct event_type *type)
{
    TRY(vec_extend_to(&ignored->by_index, (size_t)type->index + 1));
    ignored->by_index.items[type->index] = true;
    return NULL;
}

static inline bool is_ignored(const struct ignored_types *ignored, const struct event_type *type)
{
    return type->index < ignored->by_index.count && ignored->by_index.items[type->index];
}
