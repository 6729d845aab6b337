/* Every report at once, on one screen: what stands out, and what to run next. */
#pragma once

#include "analysis/reports/report.h"

/* Zero-initialised, it may be deinitialised. */
struct highlights {
    VEC(struct report *) reports;
};

/* Subscribes to the trace's events. */
MUST_USE struct error *highlights_init(struct highlights *highlights, struct trace *trace);
void highlights_deinit(struct highlights *highlights);

/*
 * Once all is read, writes a row for each report that has events; people get prose. `arguments`
 * follow the report's name in the commands that it suggests.
 */
MUST_USE struct error *highlights_write(struct highlights *highlights, const char *arguments,
                                        struct table *table);
