/*
 * The life of a forked copy of the process. It has one thread, and any lock may be held by a thread
 * that it lacks. So it only makes system calls, past any library that may have wrapped them.
 */
#pragma once

#include "base/common.h"

/*
 * It writes a byte to `parent` once the process may run on without changing it. It then serves
 * clrlens on `socket`, until either of the two is closed.
 */
_Noreturn void snapshot_copy_run(int parent, int socket);
