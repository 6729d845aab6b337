/* Every report at once, on one screen: what stands out, and what to run next. */
#pragma once

#include "analysis/reports/report.h"

/* Zero-initialised, it may be deinitialised. */
struct highlights {
    VEC(struct report *) reports;
    struct findings findings; /* of them all */
    bool is_concluded;
};

enum highlights_part {
    HIGHLIGHTS_REPORTS,  /* a row for each report that has events */
    HIGHLIGHTS_FINDINGS, /* a row for each finding */
};

/* Subscribes to the trace's events. */
MUST_USE struct error *highlights_init(struct highlights *highlights, struct trace *trace);
void highlights_deinit(struct highlights *highlights);

/* When all is read, in place of highlights_write(): only fills in the findings. */
MUST_USE struct error *highlights_conclude(struct highlights *highlights);

/*
 * When all is read. People get prose, which begins with the findings either way.
 * `input` follows the name of each command that it suggests.
 */
MUST_USE struct error *highlights_write(struct highlights *highlights, const char *input,
                                        enum highlights_part part, struct table *table);
