/*
 * Gives LTTng's events the stacks that they lack. The runtime writes each event to EventPipe just
 * before LTTng, and that duplicate has the managed stack. A uprobe in between has the whole stack.
 *
 * Either is taken from the latest earlier record of the thread; the nearest may be the next
 * event's.
 */
#pragma once

#include "base/intern.h"
#include "capture/lttng/choice.h"
#include "model/catalog.h"

/* Set the first two, and leave the rest zero. */
struct lttng_stacks {
    const struct lttng_choice *choice;
    struct catalog *catalog;
    const struct event_type *probe_type; /* of the uprobes' events, or NULL */
    int64_t first_time, last_time;       /* on the mixer's clock: LTTng was surely on between */
    VEC(struct type_role) roles;         /* by type */
    struct interner names;               /* "provider/event" */
    VEC(struct name_counts) counts;      /* by name */
    struct map latest;                   /* stacks, by thread and name */
    struct map blends;                   /* stacks, by the pair of a native one and a managed one */
    struct event joined;
};

void lttng_stacks_deinit(struct lttng_stacks *stacks);

/* Says that events of this type come from LTTng, before the first is shown. */
MUST_USE struct error *lttng_stacks_expect(struct lttng_stacks *stacks,
                                           const struct event_type *type);

/*
 * Is shown all events in time order. It replaces one of LTTng's with a copy that has its stack,
 * and one that was there only for its stack with NULL.
 */
MUST_USE struct error *lttng_stacks_join(struct lttng_stacks *stacks, const struct event **event);

/* Warns of each kind of event of which EventPipe saw more, and gives the number of kinds. */
size_t lttng_stacks_warn(const struct lttng_stacks *stacks, struct observer *observer);
