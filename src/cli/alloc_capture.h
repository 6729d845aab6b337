/* What `alloc` and `leaks` share: they record a TARGET, and print a report of the file. */
#pragma once

#include "analysis/reports/report.h"
#include "cli/command.h"
#include "cli/printer.h"
#include "jobs/recorder.h"
#include "jobs/trace_input.h"

struct alloc_settings {
    struct recorder_settings recorder;
    struct trace_settings reading; /* without filters */
    struct report_options report;
    struct print_settings print;
};

/* Those that both commands have. */
extern const struct flag alloc_capture_flags[];

/* Records, and then prints the report of what was saved. */
MUST_USE struct error *alloc_capture(const struct alloc_settings *settings,
                                     const struct report_kind *kind, struct invocation *invocation);

/* That report alone. */
MUST_USE struct error *alloc_print(const struct alloc_settings *settings,
                                   const struct report_kind *kind, const struct words *paths,
                                   struct observer *observer);
