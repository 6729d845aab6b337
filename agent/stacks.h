/* Takes the stack of the thread that asks. It takes no lock of its own, and allocates nothing. */
#pragma once

#include <stdatomic.h>

#include "formats/nettrace/writer.h"
#include "runtime.h"

enum {
    DEEPEST_STACK = 512,
    DEEPEST_MEMO = 123,
    RULE_SLOTS = 1 << 12,
    MEMO_SLOTS = 1 << 13,
};

/* Return addresses, leaf first. One that lacks its outer frames ends with STACK_CUT. */
struct call_stack {
    size_t depth;
    uint64_t addresses[DEEPEST_STACK];
};

/*
 * Set `runtime` and `wants_native`, and leave the rest zero. Threads write to the two caches
 * freely: an entry is believed only if its check matches.
 */
struct stacks {
    struct runtime *runtime;
    bool wants_native;
    uintptr_t runtime_start, runtime_end; /* of its library's code */
    atomic_uint_fast64_t revision;        /* of the libraries */

    struct cached_rule {
        atomic_uint_fast64_t rule;
        atomic_uint_fast64_t check;
    } rules[RULE_SLOTS];

    /* Where the return addresses of a stack that was seen before lie. */
    struct memo {
        atomic_uint_fast64_t check;
        _Atomic uint16_t count;
        _Atomic uint16_t steps[DEEPEST_MEMO];
    } memos[MEMO_SLOTS];
};

void stacks_take(struct stacks *stacks, struct call_stack *stack);

/*
 * For a thread that the runtime has not called, and that may be doing anything: first
 * stacks_locate_runtime(), once, and each time stack_is_fit_to_walk(). The stack begins in the
 * function that the return address `caller` leads to.
 */
void stacks_take_in_native_code(struct stacks *stacks, uintptr_t caller, struct call_stack *stack);
void stacks_locate_runtime(struct stacks *stacks);

/* Whether this thread runs on its own stack, unlike a coroutine, and has room left there. */
bool stack_is_fit_to_walk(void);

/* Call it now and then, so that no rule outlives its library for long. */
void stacks_refresh(struct stacks *stacks);

static inline struct stack stack_of(const struct call_stack *stack)
{
    return (struct stack){stack->addresses, stack->depth};
}
