/* A live process whose threads are all stopped, as by a debugger, as a source of memory. */
#pragma once

#include "base/observer.h"
#include "capture/process/process.h"
#include "snapshot/memory.h"

/*
 * It needs nothing of the runtime, but the right to trace the process. The threads go on when the
 * memory is destroyed, which this thread must do; and also if this thread ends in any way.
 */
MUST_USE struct error *stopped_memory_create(const struct process *process,
                                             struct observer *observer, struct memory **memory);
