/* Small helpers for descriptors and whole files. */
#pragma once

#include <dirent.h>
#include <errno.h>

#include "base/buffer.h"

/* In place of -1, for a file that a process in a container lacks. Its path is not one of ours. */
enum {
    NOT_IN_CONTAINER = -2
};

static inline bool is_denied(int errnum)
{
    return errnum == EACCES || errnum == EPERM;
}

/* Such as "ENOENT", for the errors of opening a file; or else the description. */
const char *errno_name(int errnum);

/* For CLEANUP. */
static inline void close_directory(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}

/* On Linux: a short path to whatever a descriptor stands for, even one opened with O_PATH. */
struct descriptor_path {
    char text[32];
};

struct descriptor_path descriptor_path(int fd);

/* Such paths, and all work on processes, need /proc, which a bare chroot lacks. */
bool has_proc(void);
MUST_USE struct error *check_proc(void);

/* Writes every byte. Returns 0, or the errno that stopped it, and raises no signal. */
int write_all(int fd, const void *bytes, size_t size);

/* The same, but it leaves signals to the caller. */
int write_every_byte(int fd, const void *bytes, size_t size);

/* Appends the file, which may be one of /proc. One longer than `limit` is an error. */
MUST_USE struct error *read_file(const char *path, size_t limit, struct buffer *contents);

/* The same, from where a descriptor stands. `name` is for messages. */
MUST_USE struct error *read_descriptor(int fd, const char *name, size_t limit,
                                       struct buffer *contents);

/* $TMPDIR, or the system's. The second prefers one that does not lie in memory. */
const char *temporary_directory(void);
const char *roomy_temporary_directory(void);

/* Appends where the user's programs keep what they can fetch again. */
void append_cache_directory(struct buffer *path);

/* These three give a descriptor, or -1. Not every file system can have the second kind. */
int create_unique_file(const char *directory, struct buffer *path);
int create_nameless_file(const char *directory);
int create_memory_file(void);

/* Gives a nameless file a name that no other has. Returns 0, or -1 and errno. */
int give_file_name(int fd, const char *path);

/* A new private file in the directory. `path`, which must be empty, gets its name. */
MUST_USE struct error *create_scratch_file(const char *directory, struct buffer *path, int *fd);

/* A private file in the directory that has no name, and so vanishes however the program ends. */
MUST_USE struct error *open_scratch_file(const char *directory, int *fd);

/* On Linux: removes as much of a directory as it can, and follows no link. */
void remove_tree(const char *path);

/* What follows the last slash or backslash: paths in a trace may come from Windows. */
const char *path_base_name(const char *path);

/* Whether a path from a trace is an absolute one on this machine, and so may be looked at. */
bool is_local_path(const char *path);

bool is_regular_and_filled(int fd);

/*
 * These two open a file for reading only if it is a regular one that is not empty, and otherwise
 * give -1. So a path from a trace or a target never opens a device, nor waits on a FIFO or /proc.
 * `located` is any descriptor for the file, such as one opened with O_PATH.
 */
int reopen_regular_file(int located);
int open_regular_file(const char *path);
