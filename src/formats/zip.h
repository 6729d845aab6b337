/* Reads one member of a zip archive as a stream, or several as a folder. */
#pragma once

#include "base/input.h"
#include "formats/folder.h"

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
