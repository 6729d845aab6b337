/* What the unwinder must know about the processor. Each has its own machine_NAME.c. */
#pragma once

#include "base/common.h"

/* A frame, as it is at its call of the next. */
struct registers {
    uintptr_t ip;
    uintptr_t sp;
    uintptr_t fp;
};

/* The numbers by which call frame information knows two of them. */
extern const unsigned dwarf_sp, dwarf_fp;

/* The caller's frame. */
struct registers machine_caller(void);

/* From the CONTEXT that the runtime gives for a frame. */
struct registers machine_from_context(const void *context);

/* Where a frame's `ip` is kept while its call lasts; 0 if that cannot be told. */
uintptr_t machine_return_slot(struct registers frame);

/*
 * Moves to the caller, on the assumption that the frame has a frame pointer. False, and no move,
 * if that would read outside the stretch of the stack from `frame->sp` to `limit`, or if the
 * caller's `sp` cannot be told.
 */
bool machine_follow_frame_pointer(struct registers *frame, uintptr_t limit);

/* The address must have been found to lie in this thread's stack. */
static inline uintptr_t stack_word(uintptr_t address)
{
    return *(const volatile uintptr_t *)address; /* NOLINT(*-no-int-to-ptr) */
}
