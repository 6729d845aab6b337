/* Sorts live events by what a plan makes of them, and knows which providers were heard from. */
#pragma once

#include "capture/record/plan.h"

struct type_verdict {
    const struct event_type *type; /* NULL until an event of it has come */
    bool is_wanted;
    bool is_kept;
    bool names_code;
};

/* Set `plan`, and leave the rest zero. */
struct type_filter {
    const struct plan *plan;
    VEC(struct type_verdict) entries; /* by the type's index */
};

void type_filter_deinit(struct type_filter *type_filter);

MUST_USE struct error *type_filter_add(struct type_filter *type_filter,
                                       const struct event_type *type);

/* The entry is valid until the next call. Loss is always wanted. */
static inline MUST_USE struct error *type_filter_note(struct type_filter *type_filter,
                                                      const struct event *event,
                                                      const struct type_verdict **entry)
{
    uint32_t index = event->type->index;

    if (UNLIKELY(index >= type_filter->entries.count || !type_filter->entries.items[index].type))
        TRY(type_filter_add(type_filter, event->type));
    *entry = &type_filter->entries.items[index];
    return NULL;
}

/* Warns of each provider that was asked for and gave nothing. */
void type_filter_warn_silent(const struct type_filter *type_filter, struct observer *observer);
