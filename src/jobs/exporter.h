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
    struct call_tree tree;
    struct export_subject subject;
    uint64_t span_count;
    bool is_approximate;
    bool is_faulty; /* its caveat says that it is known to be wrong */
};

/* These two read the trace, and write its samples in time order. */
MUST_USE struct error *export_chromium_timeline(struct exporter *exporter,
                                                const struct metric *metric);
MUST_USE struct error *export_speedscope_threads(struct exporter *exporter,
                                                 const struct metric *metric);

/* For when the trace has been read: notes what the sampler has to say of its samples. */
void exporter_describe(struct exporter *exporter, const struct sampler *sampler);

MUST_USE struct error *explain_no_samples(const struct sampler *sampler);
