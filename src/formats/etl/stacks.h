/*
 * Most stacks follow their events in records of their own, so events wait here for a while.
 *
 * The kernel's stack names its event by time and thread. It may come in two halves, each either as
 * addresses or as a key that is defined when it leaves the kernel's cache, perhaps at the trace's
 * end. The runtime's stack belongs to its thread's last event of the runtime.
 */
#pragma once

#include "formats/etl/session.h"
#include "formats/etl/types.h"
#include "model/sorter.h"

/* Set the first three members, and leave the rest zero. */
struct stack_joiner {
    struct catalog *catalog;
    const struct etl_session *session;
    int64_t longest_wait;
    VEC(struct stack_definition) definitions;
    bool are_definitions_sorted;
    struct sorter waiting; /* each with its claim's ticket in place of a stack */
    struct claim *claims;  /* a ring, by ticket */
    uint32_t last_ticket;
    struct map by_moment;       /* these three give tickets: by time and thread, */
    struct map last_runtime;    /* by thread, */
    struct map last_unfinished; /* and by thread, of an event that has only the kernel's half */
    VEC(uint64_t) addresses;
    struct event given;
    uint64_t unjoined; /* stacks whose event or definition is missing */
};

void stack_joiner_deinit(struct stack_joiner *joiner);

/* Takes a ROLE_STACK_DEFINITION. They all come before anything else, in any order. */
MUST_USE struct error *stack_joiner_define(struct stack_joiner *joiner,
                                           const struct etl_record *record);

/* These two take events and the other stack records, in time order. */
MUST_USE struct error *stack_joiner_add_event(struct stack_joiner *joiner, struct event event,
                                              const struct etl_record *record,
                                              const struct record_type *type);
MUST_USE struct error *stack_joiner_add_stack(struct stack_joiner *joiner,
                                              const struct etl_record *record,
                                              enum record_role role);

/* The next event that has waited long enough, or NULL. Take them all before adding another. */
MUST_USE struct error *stack_joiner_take(struct stack_joiner *joiner, const struct event **event);

/* Says that all records up to this time have been added. */
static inline void stack_joiner_advance(struct stack_joiner *joiner, int64_t time)
{
    sorter_release_until(&joiner->waiting, time - joiner->longest_wait);
}

static inline void stack_joiner_finish(struct stack_joiner *joiner)
{
    sorter_release(&joiner->waiting);
}
