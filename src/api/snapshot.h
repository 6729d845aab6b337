#pragma once

#include "jobs/heap_capture.h"

/* A runtime that cannot be suspended spins. That must not pass for work, as no one may be there to
 * cancel. */
static inline MUST_USE struct error *snapshot_connect(struct live **live,
                                                      const struct heap_capture_settings *settings,
                                                      struct caller *caller)
{
    TRY(heap_connect(live, settings, caller));
    live_target(*live)->is_timeout_strict = true;
    return NULL;
}
