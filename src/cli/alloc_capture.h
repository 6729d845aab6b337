/* Records a TARGET's allocations through the agent, for `alloc` and `leaks`. */
#pragma once

#include "analysis/reports/report.h"
#include "cli/command.h"
#include "cli/printer.h"
#include "session/recorder.h"

enum sampling_route {
    SAMPLE_VIA_ANY,
    SAMPLE_VIA_AGENT,
    SAMPLE_VIA_EVENTPIPE,
};

struct alloc_settings {
    struct recorder_settings recorder;
    enum sampling_route via;
    bool wants_native;
    bool is_exact;
    bool walks_heap; /* which takes the agent */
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
