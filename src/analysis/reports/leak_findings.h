/* The verdicts of `leaks`: each suspect among the sampled objects, with the line that feeds it. */
#pragma once

#include "analysis/heap/shortest_paths.h"
#include "analysis/reports/report.h"

struct survivor {
    uint32_t object;
    uint64_t weight;
    struct frame_stack stack; /* with its lines */
};

MUST_USE struct error *add_leak_findings(struct report *report, const struct shortest_paths *paths,
                                         const struct survivor *survivors, size_t count);

/* For blocks of native memory, which have no object: each line that has left much. */
MUST_USE struct error *add_native_leak_findings(struct report *report,
                                                const struct survivor *survivors, size_t count);
