/*
 * The DAC follows a null pointer of the target's without a look, as in an assembly that a thread
 * was loading. On Windows it catches that fault and fails the call; here that is left to us.
 */
#pragma once

#include "base/common.h"

void guard_init(void);

/* False if the work failed, or met such a fault. Any other fault ends the process. It may nest. */
bool guarded(bool (*work)(uint64_t argument), uint64_t argument);
