/* How to get from each instruction of a running process to its caller. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The top of a frame is its caller's stack pointer. The return address lies just below. */
struct unwind_rule {
    int32_t size;                /* from the register to the top */
    int16_t saved_frame_pointer; /* from the top; 0 if the register still holds the caller's */
    bool is_from_stack_pointer;  /* or else from the frame pointer */
    bool is_outermost;
};

struct unwind_rules;

MUST_USE struct error *unwind_rules_create(pid_t pid, struct unwind_rules **rules);
void unwind_rules_destroy(struct unwind_rules *rules);

/*
 * The rule for an instruction that ran at `time`, on the monotonic clock. Code that no .eh_frame
 * describes in these terms is taken to keep a frame pointer.
 */
MUST_USE struct error *unwind_rules_find(struct unwind_rules *rules, uint64_t address, int64_t time,
                                         struct unwind_rule *rule);
