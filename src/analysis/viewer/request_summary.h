/* All that the viewer shows of requests, besides the report's own table of endpoints. */
#pragma once

#include "analysis/reports/highlights.h"
#include "analysis/viewer/request_sample.h"

/* Zero-initialised, it may be deinitialised. */
struct request_summary {
    struct report *report; /* borrowed */
    struct request_sample sample;
};

/* It follows the report of requests that is among the highlights. */
void request_summary_init(struct request_summary *summary, const struct highlights *highlights);
void request_summary_deinit(struct request_summary *summary);

/* Once the report is concluded. It writes nothing for a trace without requests. */
MUST_USE struct error *request_summary_write(struct request_summary *summary, struct table *page);
