/*
 * Under /proc/PID/root the kernel would resolve an absolute link against our root, so a container
 * could lead us anywhere. RESOLVE_IN_ROOT prevents that only from Linux 5.6; this does on any.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/vec.h"
#include "capture/process/process.h"

enum {
    MAX_LINKS = 40
};

struct descent {
    int root;
    VEC(int) opened; /* the components below the root, so that ".." never asks the kernel */
    char rest[PATH_MAX];
    unsigned links;
};

static void climb_to(struct descent *descent, size_t depth)
{
    while (descent->opened.count > depth)
        close(descent->opened.items[--descent->opened.count]);
}

static void descent_deinit(struct descent *descent)
{
    climb_to(descent, 0);
    vec_deinit(&descent->opened);
}

static int descent_here(const struct descent *descent)
{
    return descent->opened.count > 0 ? *vec_last(&descent->opened) : descent->root;
}

/* These two return 0, or an errno. */
static int follow_link(struct descent *descent, const char *target, size_t length)
{
    size_t rest_size = strlen(descent->rest) + 1;

    if (++descent->links > MAX_LINKS)
        return ELOOP;
    if (length + rest_size > sizeof(descent->rest))
        return ENAMETOOLONG;
    memmove(descent->rest + length, descent->rest, rest_size);
    memcpy(descent->rest, target, length);
    if (target[0] == '/')
        climb_to(descent, 0);
    return 0;
}

static int descend(struct descent *descent, const char *name)
{
    char target[PATH_MAX];

    if (strcmp(name, "..") == 0) {
        climb_to(descent, MAX(descent->opened.count, 1) - 1);
        return 0;
    }
    if (!*name || strcmp(name, ".") == 0)
        return 0;
    CLEANUP(close_fd) int fd = openat(descent_here(descent), name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno;
    ssize_t length = readlinkat(fd, "", target, sizeof(target));
    if (length > 0)
        return follow_link(descent, target, (size_t)length);
    CLEANUP(error_cleanup) struct error *error = vec_push(&descent->opened, TAKE_FD(fd));
    return error ? ENOMEM : 0;
}

struct error *open_in_root(int root, const char *path, int *fd)
{
    CLEANUP(descent_deinit) struct descent descent = {.root = root};
    int errnum = follow_link(&descent, path, strlen(path));

    while (!errnum && *descent.rest) {
        char name[PATH_MAX];
        const char *start = descent.rest + strspn(descent.rest, "/");
        const char *end = strchrnul(start, '/');
        snprintf(name, sizeof(name), "%.*s", (int)(end - start), start);
        memmove(descent.rest, end, strlen(end) + 1);
        errnum = descend(&descent, name);
    }
    if (!errnum && (*fd = fcntl(descent_here(&descent), F_DUPFD_CLOEXEC, 0)) < 0)
        errnum = errno;
    return errnum ? error_os(errnum, "cannot open %s", path) : NULL;
}

struct error *process_open_path(const struct process *process, const char *path, int *fd)
{
    CLEANUP(buffer_deinit) struct buffer absolute = {0};
    char directory[PATH_MAX] = "";
    const struct proc_path link = proc_path(process->pid, "cwd");

    if (*path != '/' && readlink(link.text, directory, sizeof(directory) - 1) < 0)
        return error_os(errno, "cannot read %s", link.text);
    buffer_printf(&absolute, "%s%s%s", directory, *directory ? "/" : "", path);
    TRY(buffer_check(&absolute));

    CLEANUP(close_fd) int root = process_open_root(process->pid);
    if (root < 0)
        return error_os(errno, "cannot open /proc/%d/root", process->pid);
    return open_in_root(root, buffer_string(&absolute), fd);
}
