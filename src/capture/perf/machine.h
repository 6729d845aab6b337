/* What tracing through the kernel must know about the processor. Each has its machine_NAME.c. */
#pragma once

#include "base/common.h"

struct machine {
    const char *name;

    /* The frame, stack and instruction pointers, as perf's mask; 0 to leave its chains unmended. */
    uint64_t unwound_registers;

    /* The numbers by which call frame information knows them. */
    uint8_t dwarf_frame_pointer;
    uint8_t dwarf_stack_pointer;
    uint8_t dwarf_return_address;

    bool takes_uprobes;
};

extern const struct machine this_machine;
