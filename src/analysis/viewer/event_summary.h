/* The viewer's events: all of them counted, and as many as fit a page kept whole. */
#pragma once

#include "analysis/viewer/event_sample.h"
#include "analysis/viewer/lanes.h"
#include "analysis/viewer/tracks.h"
#include "model/event_kinds.h"

/* Set the first three, which it borrows, and leave the rest zero. */
struct event_summary {
    struct trace *trace;
    struct lanes *lanes;
    struct tracks *tracks;
    struct event_kinds kinds;
    struct event_sample sample;
};

MUST_USE struct error *event_summary_subscribe(struct event_summary *summary);
void event_summary_deinit(struct event_summary *summary);

/* The tables `kinds` and `events`, and the tree `event_stacks`. It tells what it omits. */
MUST_USE struct error *event_summary_write(struct event_summary *summary, struct observer *observer,
                                           struct table *table);

/* Whether a provider is neither the runtime's, nor the system's, nor a tracing tool's. */
bool is_of_application(const char *provider);
