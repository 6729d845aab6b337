/*
 * The distinct addresses in the stacks of a recording, for it to name when it ends. Their number
 * follows the size of the code, whereas distinct stacks keep coming for as long as it runs.
 */
#pragma once

#include "clr/native_events.h"
#include "symbols/resolver.h"

struct ledger_entry {
    struct code_address at; /* with the time at which it first had this meaning */
    size_t epoch;           /* in which it was last found to have it */
};

/* Set the resolver, and leave the rest zero. */
struct address_ledger {
    struct resolver *resolver;
    VEC(struct ledger_entry) entries;
    struct interner places; /* a process, an address and its kind */
    VEC(size_t) latest;     /* by place, its last entry */
};

void address_ledger_deinit(struct address_ledger *ledger);

/* An address gets a further entry when other code has taken its place. */
MUST_USE struct error *address_ledger_add(struct address_ledger *ledger, const struct event *event,
                                          struct stack stack);

/* Whether an address that is in no method and no file must be one of the runtime's stubs. */
typedef bool stub_test(void *context, uint32_t process, uint64_t address);

/* Writes, once each, the native symbols, the source lines and the stubs that the entries have. */
MUST_USE struct error *address_ledger_write(struct address_ledger *ledger,
                                            struct native_emitter *emitter, stub_test *is_stub,
                                            void *context);
