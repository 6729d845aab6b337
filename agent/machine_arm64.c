/*
 * A function may keep its frame record anywhere in its frame. So a frame pointer tells nothing of
 * the caller's stack pointer, nor a stack pointer of where the return address is.
 */
#include "machine.h"

#ifdef __aarch64__

/* Places in a CONTEXT, counted in words. */
enum {
    CONTEXT_FP = 30,
    CONTEXT_SP = 32,
    CONTEXT_PC = 33,
};

const unsigned dwarf_sp = 31, dwarf_fp = 29;

__attribute__((noinline)) struct registers machine_caller(void)
{
    const uintptr_t *saved_fp = __builtin_frame_address(0);

    return (struct registers){(uintptr_t)__builtin_return_address(0),
                              (uintptr_t)__builtin_dwarf_cfa(), *saved_fp};
}

struct registers machine_from_context(const void *context)
{
    const uintptr_t *words = context;

    return (struct registers){words[CONTEXT_PC], words[CONTEXT_SP], words[CONTEXT_FP]};
}

uintptr_t machine_return_slot(struct registers frame)
{
    (void)frame;
    return 0;
}

bool machine_follow_frame_pointer(struct registers *frame, uintptr_t limit)
{
    (void)frame;
    (void)limit;
    return false;
}

#endif
