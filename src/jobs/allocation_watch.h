/* A session of allocation events beside that of the counters, which costs only while it exists. */
#pragma once

#include "analysis/counters/allocators.h"
#include "capture/ipc/client.h"
#include "capture/record/mixer.h"
#include "capture/record/plan.h"

struct allocation_watch {
    struct allocators allocators;
    struct plan plan;
    struct mixer mixer; /* turn the loop, then call allocation_watch_read(); stop it to end */
    int64_t started_at;
};

MUST_USE struct error *allocation_watch_create(struct ipc_client *client,
                                               struct allocation_watch **watch);
void allocation_watch_destroy(struct allocation_watch *watch);

MUST_USE struct error *allocation_watch_read(struct allocation_watch *watch);
