/* Opens a trace or a heap dump: recognised by content, zipped or not, "-" standard input. */
#pragma once

#include "base/input.h"
#include "formats/folder.h"
#include "model/source.h"

enum file_format {
    FILE_NETTRACE, /* and its forerunner, netperf */
    FILE_GCDUMP,
    FILE_CTF, /* a folder */
    FILE_ETL,
    FILE_CORE, /* of ELF; see snapshot/core.h */
};

enum file_passes {
    READ_ONCE,
    READ_AGAIN, /* a pipe is first copied to a nameless scratch file */
};

/* Zero-initialised, it may be deinitialised. */
struct data_file {
    const char *path;
    const char *name; /* for messages: the path, or "standard input" */
    enum file_format format;
    const char *archive;               /* "zip", "gzip" or NULL */
    struct input input;                /* unpacked */
    struct folder folder;              /* in place of the input */
    const struct manifests *manifests; /* for an ETL file, if the caller sets them */
};

/* Borrows the path. Its errors name the file. */
MUST_USE struct error *data_file_open(struct data_file *file, const char *path,
                                      enum file_passes passes);
void data_file_deinit(struct data_file *file);

static inline bool data_file_has_events(const struct data_file *file)
{
    return file->format != FILE_GCDUMP && file->format != FILE_CORE;
}

/*
 * These two start a pass from the file's beginning, which ends the pass before it. What they give
 * borrows the file, and its errors leave the name to the caller. A file without events gets an
 * error that says what it is.
 */
MUST_USE struct error *data_file_events(struct data_file *file,
                                        const struct source_options *options,
                                        struct source **source);
MUST_USE struct error *data_file_bytes(struct data_file *file, struct input **input);

/* Warns of each way in which a source that has ended is incomplete. `name` says whose it is. */
void warn_if_incomplete(struct observer *observer, const char *name,
                        const struct source_info *info);
