/* Whether a process's seccomp filter might kill it for the system calls of a snapshot. */
#pragma once

#include "capture/process/process.h"

/*
 * Fails unless it has no filter, or a child of ours survives those calls under the same one. We
 * have that in its container, and root on the host can copy it. This takes milliseconds.
 */
MUST_USE struct error *seccomp_check_fork(const struct process *process);
