/* Trace files as one source of events, merged if there are several. */
#pragma once

#include "analysis/merge/survey.h"
#include "base/outfile.h"
#include "base/words.h"
#include "formats/etl/manifest.h"
#include "formats/open.h"
#include "model/merger.h"

/* How to read the files. */
struct file_settings {
    struct words offsets;   /* each is FILE=TIME, and moves one trace against the others */
    struct words manifests; /* paths, for ETL files */
};

struct trace_files_request {
    const struct words *paths;
    const struct file_settings *settings;
    enum file_passes passes;
    struct catalog *catalog; /* of every pass */
    struct observer *observer;
};

/* Zero-initialised, it may be deinitialised. */
struct trace_files {
    struct trace_files_request request;
    size_t count;
    struct data_file *files;
    size_t dump_count;
    struct data_file *dumps;
    struct survey *surveys; /* from the first pass on; read only if there are several files */
    struct merger_options timeline;
    struct manifests manifests;
};

/* Finds out what each file is, and reads no further. Borrows what the request points to. */
MUST_USE struct error *trace_files_open(struct trace_files *files,
                                        const struct trace_files_request *request);
void trace_files_deinit(struct trace_files *files);

/* Moves heap dumps from `files` to `dumps`, for a job that takes both kinds. */
MUST_USE struct error *trace_files_set_dumps_aside(struct trace_files *files);

/*
 * Starts a pass, which ends the pass before it. The source borrows the files. Several are first
 * read once more, to align their clocks and to match their processes.
 */
MUST_USE struct error *trace_files_events(struct trace_files *files,
                                          const struct source_options *options,
                                          struct source **source);

/* A usage error if writing the output would spoil one of the files, or a manifest. */
MUST_USE struct error *check_output_apart(const struct outfile *output, const struct words *paths,
                                          const struct file_settings *settings);

/* Makes an error of that source name its file. It passes NULL through. */
MUST_USE struct error *trace_files_blame(const struct trace_files *files, struct error *error);

/* Once the source has ended, warns of each file that is incomplete. */
void trace_files_warn(const struct trace_files *files, const struct source *source,
                      struct observer *observer);
