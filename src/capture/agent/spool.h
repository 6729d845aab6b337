/* A nameless file that takes a heap walk as fast as it comes, to be read when the pause is over. */
#pragma once

#include "base/input.h"
#include "base/observer.h"
#include "capture/agent/write_behind.h"

/* Zero-initialised, it may be deinitialised. */
struct spool {
    const char *directory; /* NULL until it is open */
    int fd;
    uint64_t room; /* when it was opened */
    uint64_t size;
    uint64_t allowance; /* that may be written before the room is looked at again */
    struct write_behind behind;
};

/*
 * Opens it in the first of the directories that has `wanted` bytes to spare, or else in the one
 * that has most. Those in memory come last. The list ends with NULL, and its strings are borrowed.
 */
MUST_USE struct error *spool_open(struct spool *spool, const char *const *directories,
                                  uint64_t wanted);
void spool_deinit(struct spool *spool);

/* It fails before the file system is full, since others may need it. */
MUST_USE struct error *spool_write(struct spool *spool, const void *bytes, size_t size,
                                   struct observer *observer);

/* The same, for all of a stream. */
MUST_USE struct error *spool_fill(struct spool *spool, struct stream *from,
                                  struct observer *observer);

/* Hands the file over, to be read from its start. */
MUST_USE struct error *spool_replay(struct spool *spool, struct stream **stream);
