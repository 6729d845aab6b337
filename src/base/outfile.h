/*
 * A file being written. It has mode 0600 and takes its name only when it is published, so a run
 * that fails, or is killed, leaves nothing behind and never damages the file that was there.
 * "-" is standard output, and a pipe or device is written in place.
 */
#pragma once

#include "base/buffer.h"
#include "base/words.h"

/* Zero-initialised, it may be deinitialised. */
struct outfile {
    struct buffer pending; /* append to it, then call outfile_drain() */
    uint64_t written;
    struct write_thread *thread; /* takes over what is drained from a large file; may be NULL */
    int fd;
    char *path;      /* for messages */
    char *target;    /* the name to take, links followed; NULL once it has it */
    char *directory; /* where it is written, for scratch files beside it */
    char *draft;     /* its name meanwhile, where the file system has no nameless files */
};

/* Fails now, not after the work, if the file cannot be created. */
MUST_USE struct error *outfile_init(struct outfile *file, const char *path);

/* The same for a name that we chose. Whatever has it, a link or a pipe too, is replaced, not
 * opened. */
MUST_USE struct error *outfile_init_own(struct outfile *file, const char *path);

/* A usage error if it would replace, or write into, one of the files that it is to be made from. */
MUST_USE struct error *outfile_check_apart(const struct outfile *file, const struct words *inputs);

/* Discards the file, unless it was published. */
void outfile_deinit(struct outfile *file);

/* Writes what is pending, if there is enough to be worth it. Only a flush waits for the outcome. */
MUST_USE struct error *outfile_drain(struct outfile *file);
MUST_USE struct error *outfile_flush(struct outfile *file);
MUST_USE struct error *outfile_write(struct outfile *file, const void *bytes, size_t size);

/* Flushes the file and gives it its name. A recording does so early, and goes on writing. */
MUST_USE struct error *outfile_publish(struct outfile *file);

/* Whether the path is "-", a pipe or a device: something that cannot be read again. */
bool is_stream(const char *path);

static inline bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}
