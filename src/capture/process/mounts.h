/* A process's table of mounts, which anybody may read, and which touches no file system. */
#pragma once

#include "base/vec.h"
#include "capture/process/process.h"

struct mount {
    const char *device; /* "MAJOR:MINOR" */
    const char *root;   /* the part of the file system that is mounted */
    const char *point;
    const char *options; /* of this mount, separated by commas */
    const char *type;
    const char *type_options; /* of the file system */
};

/* Zero-initialised, it is empty. */
struct mount_table {
    VEC(struct mount) mounts; /* a later one may hide an earlier */
    struct buffer text;
};

/* One that cannot be read stays empty. */
void mount_table_read(struct mount_table *table, pid_t pid);
void mount_table_deinit(struct mount_table *table);

/* The same, from the contents of /proc/PID/mountinfo in the table's `text`. */
void mount_table_parse(struct mount_table *table);

/* The mount that holds an absolute path without links or "..", or NULL. */
const struct mount *mount_table_find(const struct mount_table *table, const char *path);

bool has_option(const char *options, const char *option);

/* What follows `directory` in `path`, such as "/x" or "", or NULL if the path lies elsewhere. */
const char *path_below(const char *directory, const char *path);

/* If not, it is in a container, and a path that it names must never be opened as one of ours. */
bool process_has_our_root(pid_t pid);

/* What to give for a file that the process lacks: NOT_IN_CONTAINER, or -1. */
int process_missing_file(pid_t pid);
