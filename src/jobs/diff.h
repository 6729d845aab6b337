/*
 * Compares two traces, or two heaps.
 *
 *     CLEANUP(file_diff_deinit) struct file_diff files = {0};
 *
 *     TRY(file_diff_read(&files, old_path, new_path, settings, observer));
 *     TRY(diff_tree_init(&tree, &files.diff, files.metric));    or diff_report_write(), ...
 */
#pragma once

#include "analysis/diff/diff.h"
#include "jobs/export.h"
#include "jobs/heap_input.h"

/* The durations of each endpoint's requests. */
#define REQUESTS_METRIC "requests"

struct diff_settings {
    const char *metric; /* one of export's, or REQUESTS_METRIC; NULL reads all that there are */
    enum diff_scale scale;
    struct trace_settings trace; /* for both */
};

/* Zero-initialised, it may be deinitialised. */
struct file_diff {
    struct diff diff;                 /* finished; empty for heaps */
    const struct diff_metric *metric; /* the one asked for, or the first; NULL for requests */
    bool is_of_heaps;
    struct rooted_heap heaps[DIFF_SIDES];
};

/* It is an error if the two have nothing to compare. Frames get the names of the source. */
MUST_USE struct error *file_diff_read(struct file_diff *files, const char *old, const char *new,
                                      const struct diff_settings *settings,
                                      struct observer *observer);
void file_diff_deinit(struct file_diff *files);

/* Writes and publishes folded stacks with two weights each, and tells what is in them. */
MUST_USE struct error *file_diff_export(struct file_diff *files, struct outfile *file,
                                        struct observer *observer);
