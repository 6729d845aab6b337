/* Unpacking as a stream. These streams seek by starting again, which is slow but for offset 0. */
#pragma once

#include "base/input.h"
#include "base/limits.h"
#include "formats/folder.h"

/*
 * Replaces the input with what it unpacks to, which can seek if the input could. A gzip file that
 * is cut short just ends early.
 */
MUST_USE struct error *unpack_gzip(struct input *input);

/* How much of its file such a stream has read. */
uint64_t gzip_stored_size(const struct stream *stream);

/* Says from its first bytes whether a member of a zip is one that the caller can use. */
typedef bool member_test(struct cursor start);

/*
 * Gives the one member that passes the test. It borrows the descriptor, which must be able to seek.
 * The caller destroys the stream after an error too.
 */
MUST_USE struct error *unpack_zip(int fd, member_test *is_wanted, struct stream **stream);

typedef bool file_test(const struct folder *folder, const struct folder_file *file);

/* The first lists a zip's files. The second makes those readable that pass the test. */
MUST_USE struct error *list_zip(int fd, struct folder *folder);
MUST_USE struct error *unpack_zip_files(int fd, file_test *is_wanted, struct folder *folder);

/* Copies the rest of the input to a nameless scratch file, which the caller closes in any case. */
MUST_USE struct error *copy_to_scratch(struct input *input, int *fd);

/* As growth_add(), with the remedy that an archive has. */
MUST_USE struct error *count_unpacked(struct growth *growth, uint64_t size);

/* Reads and drops this many bytes. */
MUST_USE struct error *stream_skip(struct stream *stream, uint64_t count);
