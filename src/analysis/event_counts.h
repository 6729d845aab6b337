/* How many events of each kind there are, and how large. */
#pragma once

#include "base/vec.h"
#include "model/event.h"
#include "model/table.h"

struct event_count {
    const struct event_type *type; /* NULL if no event has it */
    uint64_t count;
    uint64_t bytes;
};

/* Zero-initialised, it has counted nothing. */
struct event_counts {
    VEC(struct event_count) kinds; /* by the type's index */
};

void event_counts_deinit(struct event_counts *counts);

static inline MUST_USE struct error *event_counts_add(struct event_counts *counts,
                                                      const struct event *event)
{
    size_t index = event->type->index;

    TRY(vec_extend_to(&counts->kinds, index + 1));
    struct event_count *kind = &counts->kinds.items[index];
    kind->type = event->type;
    kind->count++;
    kind->bytes += event->size;
    return NULL;
}

/* A row for each provider and event but loss, the commonest first. It ends the counting. */
MUST_USE struct error *event_counts_report(struct event_counts *counts, struct table *table);
