/* Names modules in the trace as a rundown would. */
#pragma once

#include "outbox.h"

enum {
    MODULE_SLOTS = 1 << 10
};

/* Those that have been named, by hash. One that is pushed out is named again. */
struct modules {
    atomic_uintptr_t named[MODULE_SLOTS];
};

/* From any thread. The module must be 0, or one that cannot be unloaded meanwhile. */
void modules_name(struct modules *modules, struct runtime *runtime, struct outbox *outbox,
                  uintptr_t module);
