#include "machine.h"

#ifdef __x86_64__

/* Places in a CONTEXT, counted in words. */
enum {
    CONTEXT_RSP = 19,
    CONTEXT_RBP = 20,
    CONTEXT_RIP = 31,
};

/* What a frame pointer points to. The caller's stack begins right after it. */
struct frame_record {
    uintptr_t fp;
    uintptr_t ip;
};

const unsigned dwarf_sp = 7, dwarf_fp = 6;

__attribute__((noinline)) struct registers machine_caller(void)
{
    const struct frame_record *record = __builtin_frame_address(0);

    return (struct registers){record->ip, (uintptr_t)(record + 1), record->fp};
}

struct registers machine_from_context(const void *context)
{
    const uintptr_t *words = context;

    return (struct registers){words[CONTEXT_RIP], words[CONTEXT_RSP], words[CONTEXT_RBP]};
}

uintptr_t machine_return_slot(struct registers frame)
{
    return frame.sp - sizeof(uintptr_t);
}

bool machine_follow_frame_pointer(struct registers *frame, uintptr_t limit)
{
    uintptr_t record = frame->fp;

    if (record < frame->sp || record > limit - sizeof(struct frame_record) ||
        record % sizeof(uintptr_t) != 0)
        return false;
    frame->fp = stack_word(record + offsetof(struct frame_record, fp));
    frame->ip = stack_word(record + offsetof(struct frame_record, ip));
    frame->sp = record + sizeof(struct frame_record);
    return true;
}

#endif
