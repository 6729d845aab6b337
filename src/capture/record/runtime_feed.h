/* The events that a plan asks of one runtime, with all that is needed to name their frames. */
#pragma once

#include "capture/ipc/client.h"
#include "capture/record/feed.h"
#include "capture/record/plan.h"
#include "formats/nettrace/copier.h"

struct runtime_feed_options {
    const struct plan *plan;
    struct source_options source;
    struct nettrace_copier *copier; /* gets the whole trace too; may be NULL */
    bool resumes;                   /* a runtime that waits at its start */
    bool is_launched;               /* by us, so that it does wait there */
};

/* It borrows the client, and begins as FEED_CONNECTING: see mixer_await_start(). */
MUST_USE struct error *runtime_feed_create(struct ipc_client *client,
                                           const struct runtime_feed_options *options,
                                           struct feed **feed);
