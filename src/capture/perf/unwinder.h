/*
 * Mends the kernel's call chains. The kernel follows frame pointers, which managed code and the
 * runtime keep, but the C library of most distributions does not: a chain skips its callers, or
 * ends in it. So those frames are unwound here by their .eh_frame, over a copy of the top of the
 * stack.
 */
#pragma once

#include <sys/types.h>

#include "base/cursor.h"
#include "base/map.h"
#include "model/catalog.h"

/* In the kernel's order. */
struct registers {
    uint64_t frame;
    uint64_t stack;
    uint64_t instruction;
};

struct user_stack {
    pid_t pid;
    int64_t time; /* on the monotonic clock */
    struct stack chain;
    struct registers registers;
    struct cursor copy; /* from the stack pointer up; may be empty */
};

typedef VEC(uint64_t) address_list;

/* Added to an address that is a caller only if the frame two before it was replaced on the stack.
 */
#define POSSIBLE_CALLER (UINT64_C(1) << 62)

static inline bool is_possible_caller(uint64_t address)
{
    return address >> 62 == 1;
}

/* Zero-initialised, it is ready. */
struct unwinder {
    bool offers_callers; /* see replaced_frames.h */
    VEC(struct unwind_rules *) processes;
    struct map places; /* in `processes`, by pid */
};

void unwinder_deinit(struct unwinder *unwinder);

/* Appends the addresses, leaf first, and STACK_CUT if they fall short of the stack's end. */
MUST_USE struct error *unwind(struct unwinder *unwinder, const struct user_stack *stack,
                              address_list *addresses);

/* For a process that has ended, or runs another program. */
void unwinder_forget(struct unwinder *unwinder, pid_t pid);
