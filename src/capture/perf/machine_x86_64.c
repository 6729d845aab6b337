#include "capture/perf/machine.h"

#ifdef __x86_64__

#include <asm/perf_regs.h>

const struct machine this_machine = {
    .name = "x86-64",
    .unwound_registers = 1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP,
    .dwarf_frame_pointer = 6,
    .dwarf_stack_pointer = 7,
    .dwarf_return_address = 16,
    .takes_uprobes = true,
};

#endif
