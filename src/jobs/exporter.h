/* What export.c and export_timeline.c share. */
#pragma once

#include "jobs/export.h"
#include "output/export/export.h"

/* One export under way. */
struct exporter {
    const struct words *paths;
    const struct export_settings *settings;
    struct trace_input input;
    struct outfile *file;
    struct summed_profile profile;
    struct export_subject subject;
    uint64_t span_count;
};

/* These two read the trace, and write its samples in time order. */
MUST_USE struct error *export_chromium_timeline(struct exporter *exporter,
                                                const struct metric *metric);
MUST_USE struct error *export_speedscope_threads(struct exporter *exporter,
                                                 const struct metric *metric);

/* Says in the export what its weights are. */
void exporter_describe(struct exporter *exporter, struct profile_origin origin);
