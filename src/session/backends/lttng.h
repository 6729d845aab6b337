/* Has LTTng carry a live trace's events, while EventPipe supplies stacks and names. */
#pragma once

#include "session/backend.h"

/* Zero-initialised, it has the defaults. */
struct lttng_settings {
    bool native;
    bool is_forced;
    const char *kept_directory;
};

/* It borrows all three, and is to be added after EventPipe's. NULL without memory. */
struct backend *lttng_backend_create(const struct lttng_settings *settings, const struct plan *plan,
                                     struct catalog *catalog);
