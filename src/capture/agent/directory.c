#include "capture/agent/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* Whoever may write to a directory can rename what is in it, unless it is sticky. */
static bool is_guarded(int directory, uid_t user, uid_t root_owner)
{
    struct stat status;

    if (fstat(directory, &status) < 0)
        return false;
    uid_t owner = status.st_uid;
    return (owner == 0 || owner == root_owner || owner == user || owner == geteuid()) &&
           (status.st_mode & S_ISVTX || !(status.st_mode & (S_IWGRP | S_IWOTH)));
}

static struct error *descend(int *directory, const char *name, const char *path)
{
    if (strcmp(name, "..") == 0)
        return error_new("%s leads upwards", path);

    int next = openat(*directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0 && errno == ENOTDIR)
        return error_new("%s leads through a link or a file", path);
    if (next < 0)
        return error_os(errno, "%s", path);
    close(*directory);
    *directory = next;
    return NULL;
}

static struct error *check_mount(int directory, const char *path)
{
    struct statvfs mount;

    if (fstatvfs(directory, &mount) < 0)
        return error_os(errno, "%s", path);
    if (mount.f_flag & ST_RDONLY)
        return error_new("%s is read-only", path);
    return mount.f_flag & ST_NOEXEC ? error_new("%s is mounted noexec", path) : NULL;
}

struct error *open_safe_directory(int root, const char *path, uid_t user, int *directory)
{
    CLEANUP(free_pointer) char *copy = strdup(path);
    CLEANUP(close_fd) int current = fcntl(root, F_DUPFD_CLOEXEC, 0);
    struct stat top;

    TRY_ALLOC(copy);
    if (current < 0 || fstat(current, &top) < 0)
        return error_os(errno, "%s", path);

    bool is_safe = is_guarded(current, user, top.st_uid);
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        if (*name) {
            TRY(descend(&current, name, path));
            is_safe = is_safe && is_guarded(current, user, top.st_uid);
        }
    }
    TRY(check_mount(current, path));
    if (!is_safe)
        return error_new("other users can replace files in %s", path);
    *directory = TAKE_FD(current);
    return NULL;
}
