/*
 * The filters pick a request once it has ended. They see its RequestStart event with more fields:
 * endpoint, duration_ms, status and calls.
 */
#pragma once

#include "analysis/requests/tracker.h"

/* Set `trace`, and leave the rest zero. */
struct request_filter {
    struct trace *trace;
    const struct event_type *type;
    struct buffer payload;
};

MUST_USE struct error *request_filter_test(struct request_filter *filter,
                                           const struct request *request, bool *is_picked);
void request_filter_deinit(struct request_filter *filter);
