/* The events of a plan, and the kernel's, from one ETW session. */
#pragma once

#include "capture/etw/session.h"
#include "capture/ipc/client.h"
#include "capture/record/feed.h"
#include "capture/record/plan.h"
#include "formats/etl/manifest.h"

/* All that it points to is borrowed. */
struct etw_feed_options {
    struct etw_options session;
    struct ipc_client *const *targets; /* one for each pid; it ends when they all have */
    struct plan *plan; /* a provider that it has by GUID gets its name, once that is known */
    const struct manifests *manifests;
    struct source_options source;
    struct etw_losses *losses; /* kept up to date */
};

MUST_USE struct error *etw_feed_create(const struct etw_feed_options *options, struct feed **feed);
