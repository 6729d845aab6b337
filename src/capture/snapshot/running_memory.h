/* A live process as a source of memory. It is not paused, so no two reads need agree. */
#pragma once

#include "capture/process/process.h"
#include "snapshot/memory.h"

/* Without the right to trace the process, the error is ERROR_REFUSED. */
MUST_USE struct error *running_memory_create(const struct process *process, struct memory **memory);
