/* The list of files at the end of a zip archive, as PKWARE's APPNOTE lays it out, with Zip64. */
#pragma once

#include "base/input.h"

struct zip_member {
    uint64_t header; /* where it lies in the archive, before its bytes */
    uint64_t stored_size;
    uint64_t size;
    uint32_t checksum;
    uint16_t method;
    bool is_encrypted;
};

/* Zero-initialised, it may be deinitialised. */
struct zip_directory {
    struct input input; /* the archive; whoever reads a member may move it */
    uint64_t archive_size;
    uint64_t count;
    uint64_t start;
    uint64_t next;      /* where the entry to be read lies; it may be set to one that it once was */
    struct buffer name; /* of the last that was read, with slashes */
};

/* It keeps a copy of the descriptor. */
MUST_USE struct error *zip_directory_init(struct zip_directory *directory, int fd);
void zip_directory_deinit(struct zip_directory *directory);

MUST_USE struct error *zip_directory_read(struct zip_directory *directory,
                                          struct zip_member *member);

/* Moves the input to the member's stored bytes. */
MUST_USE struct error *zip_directory_seek(struct zip_directory *directory,
                                          const struct zip_member *member);

MUST_USE NEVER_NULL struct error *zip_damaged(void);
