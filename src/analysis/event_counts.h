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

MUST_USE struct error *event_counts_add(struct event_counts *counts, struct event_span events);

/* A row for each provider and event but loss, the commonest first. It ends the counting. */
MUST_USE struct error *event_counts_report(struct event_counts *counts, struct table *table);
