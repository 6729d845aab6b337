/*
 * Finds the exception that nothing catches, which the runtime does not announce.
 *
 * It is one whose search for a handler has come to its thread's outermost managed function, and has
 * found none there either. Before .NET 9 the search then leaves that function, and the process
 * aborts. Later runtimes unwind the stack first.
 *
 * Other exceptions pay for little: their class and message are copied, and nothing is allocated.
 */
#pragma once

#include <stdatomic.h>

#include "runtime.h"

enum {
    THROWER_SLOTS = 1 << 10,
    LONGEST_MESSAGE = 200,
};

struct exception {
    uintptr_t class;
    uint32_t length;
    char16_t message[LONGEST_MESSAGE + 1]; /* ends with a NUL */
};

struct thrower {
    uintptr_t outermost;
    unsigned outermost_visits; /* by this search */
    unsigned filters;          /* that are running */
    bool is_searching_outermost;
    bool is_escaping; /* the search has come to that function, and found no handler so far */
    struct exception exception;
};

/* Set `runtime`, and leave the rest zero. */
struct throws {
    struct runtime *runtime;
    atomic_int_fast64_t next_refresh;

    /* Threads may share a slot. The last to throw has it, and the other's exception is missed. */
    struct thrower_slot {
        atomic_flag is_in_use;
        atomic_uint_fast64_t thread;
        struct thrower thrower;
    } slots[THROWER_SLOTS];
};

/* For the steps of WATCH_EXCEPTIONS. True, with the exception, if nothing will catch it. */
bool throws_note_step(struct throws *throws, enum runtime_step step, uintptr_t subject,
                      struct exception *unhandled);
