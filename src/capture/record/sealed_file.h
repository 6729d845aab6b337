/*
 * A file that grows, and has a proper ending at every moment: each write replaces the ending of
 * the one before. So any reader opens it, however the writer has died and however full the disk.
 */
#pragma once

#include "base/outfile.h"

/* Zero-initialised, it may be deinitialised. */
struct sealed_file {
    struct outfile file; /* append to its `pending`; `written` does not count the ending */
    struct buffer ending;
    bool is_stream; /* it cannot be written over, so it gets only the last ending */
};

MUST_USE struct error *sealed_file_init(struct sealed_file *sealed, const char *path,
                                        bool is_own_name);
void sealed_file_deinit(struct sealed_file *sealed);

/* Writes what is pending, then the ending. If that fails, the file is left as it was before. */
MUST_USE struct error *sealed_file_write(struct sealed_file *sealed, const struct buffer *ending);

/* Writes what is pending, which has the last ending in it. */
MUST_USE struct error *sealed_file_finish(struct sealed_file *sealed);

static inline uint64_t sealed_file_size(const struct sealed_file *sealed)
{
    return sealed->file.written + sealed->file.pending.size;
}
