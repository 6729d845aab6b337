/* The files under a directory or in a zip archive, for a format that is made of many. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/vec.h"

struct folder_file {
    const char *path; /* from the top, with slashes */
    uint64_t size;    /* 0 for a member of a zip, until it is unpacked */
    uint64_t offset;  /* in the zip's list, and then in the scratch file */
};

/* Zero-initialised, it is empty. */
struct folder {
    struct arena arena;
    VEC(struct folder_file) files; /* in the order of their paths */
    uint64_t stored_size;          /* of them all, or of their zip */
    bool has_unlisted;             /* links to directories, devices and the like */
    bool is_open;
    bool is_unpacked; /* then `fd` is a nameless scratch file with them all, not the directory */
    int fd;
};

void folder_deinit(struct folder *folder);

/* Lists the regular files at any depth. It takes over the descriptor, also when it fails. */
MUST_USE struct error *folder_open(struct folder *folder, int directory);

MUST_USE struct error *folder_add(struct folder *folder, const char *path, uint64_t size);
void folder_sort(struct folder *folder);

/* The file in this one's directory that has that name, or NULL. */
const struct folder_file *folder_sibling(const struct folder *folder,
                                         const struct folder_file *file, const char *name);

/*
 * Replaces `bytes` with as much of that range as the file has. No file stays open, so there may be
 * any number of them.
 */
MUST_USE struct error *folder_read(const struct folder *folder, const struct folder_file *file,
                                   uint64_t offset, uint64_t size, struct buffer *bytes);
