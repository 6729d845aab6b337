/* Converts traces and heaps to the formats of other tools. */
#pragma once

#include "base/outfile.h"
#include "jobs/profile_input.h"

enum export_format {
    EXPORT_FOLDED,
    EXPORT_SPEEDSCOPE,
    EXPORT_CHROMIUM,
    EXPORT_PPROF
};

struct export_settings {
    enum export_format format;
    const char *metric; /* NULL for one that the input has */
    bool by_thread;     /* for speedscope */
    struct trace_settings trace;
};

/* The names of the metrics, and then NULL. */
const char *export_metric_at(size_t index);

/* With its dot. */
const char *export_extension(enum export_format format);

/* Writes and publishes the file, and tells what is in it. */
MUST_USE struct error *export_files(const struct words *paths,
                                    const struct export_settings *settings, struct outfile *file,
                                    struct observer *observer);
