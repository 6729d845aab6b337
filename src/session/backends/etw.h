/* Has ETW carry all of a live trace's events, the kernel's too. It takes the place of the others.
 */
#pragma once

#include "session/backends/perf.h"
#include "session/live.h"

/* All that it points to is borrowed. */
struct etw_backend_options {
    struct plan *plan;
    struct source_options source;
    const struct kernel_settings *kernel;
    const struct words *manifests; /* paths */
};

/* Adapts the plan at once: it gets the manifests' providers, and loses what ETW does not have. */
MUST_USE struct error *etw_backend_add(struct live *live,
                                       const struct etw_backend_options *options);
