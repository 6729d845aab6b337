#include "capture/perf/machine.h"

#ifdef __aarch64__

/*
 * The calling convention keeps frame pointers, so the kernel's chains serve as they are. But at a
 * function's entry, where a uprobe fires, a chain lacks the caller, which is still in a register.
 */
const struct machine this_machine = {.name = "arm64"};

#endif
