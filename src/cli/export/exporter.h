/* Converts traces and heaps to the formats of other tools: for `export` and `record --format`. */
#pragma once

#include "analysis/profile/metric.h"
#include "output/export/export.h"
#include "session/trace_input.h"

/* The one metric that does not come from samples. */
#define HEAP_METRIC "heap"

enum export_format {
    EXPORT_FOLDED,
    EXPORT_SPEEDSCOPE,
    EXPORT_CHROMIUM,
    EXPORT_PPROF
};

struct export_settings {
    enum export_format format;
    const char *metric; /* NULL for one that the input has */
    const char *output; /* NULL for a file beside the input */
    bool by_thread;     /* for speedscope */
    struct trace_settings trace;
};

/* Writes and publishes the file, and tells what is in it. */
MUST_USE struct error *export_files(const struct words *paths,
                                    const struct export_settings *settings,
                                    struct observer *observer);

/* One export under way. */
struct exporter {
    const struct words *paths;
    const struct export_settings *settings;
    struct trace_input input;
    struct outfile file;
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
