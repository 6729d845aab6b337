/* Sorts live events by what a plan makes of them, and knows which providers were heard from. */
#pragma once

#include "capture/record/plan.h"

struct census_entry {
    const struct event_type *type; /* NULL until an event of it has come */
    bool is_wanted;
    bool is_kept;
    bool names_code;
};

/* Set `plan`, and leave the rest zero. */
struct census {
    const struct plan *plan;
    VEC(struct census_entry) entries; /* by the type's index */
};

void census_deinit(struct census *census);

MUST_USE struct error *census_add(struct census *census, const struct event_type *type);

/* The entry is valid until the next call. Loss is always wanted. */
static inline MUST_USE struct error *census_note(struct census *census, const struct event *event,
                                                 const struct census_entry **entry)
{
    uint32_t index = event->type->index;

    if (UNLIKELY(index >= census->entries.count || !census->entries.items[index].type))
        TRY(census_add(census, event->type));
    *entry = &census->entries.items[index];
    return NULL;
}

/* Warns of each provider that was asked for and gave nothing. */
void census_warn_silent(const struct census *census, struct observer *observer);
