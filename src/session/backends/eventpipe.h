/* The events that a plan asks of each runtime, through its diagnostics socket. */
#pragma once

#include "capture/record/runtime_feed.h"
#include "session/backend.h"

/* It borrows the plan, which other back ends may add to until it starts. NULL without memory. */
struct backend *eventpipe_backend_create(const struct runtime_feed_options *options);
