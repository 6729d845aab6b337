/* Makes the viewer's page. See docs/viewer.md. */
#pragma once

#include "base/outfile.h"
#include "jobs/heap_capture.h"
#include "jobs/trace_input.h"

struct view_request {
    const struct words *paths; /* traces, which are merged, and heaps; there may be none */
    const struct trace_settings *trace;
    const char *baseline; /* an earlier trace to compare the one trace with, or NULL */
    bool has_values;      /* the contents of some objects, from a core or the target */

    /* A target that heap_await_moment() has returned for, or NULL. Its heap comes last. */
    struct live *live;
    const char *live_input; /* how the next commands of findings name it */
    const struct heap_capture_settings *capture;
    bool has_live_heap;

    /* If set, it adds tables of the caller's own. */
    struct error *(*write_more)(void *context, struct table *page);
    void *context;
};

/*
 * Writes and publishes a page. It shows at most two heaps, and the threads and memory of the target
 * or else of the last core.
 */
MUST_USE struct error *view_write(const struct view_request *request, struct outfile *file,
                                  struct observer *observer);
