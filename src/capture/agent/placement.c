#include "capture/agent/placement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "capture/agent/image.h"

#define NAME_PREFIX ".clrlens-agent-"
#define STALE_AGE HOUR

enum {
    LONGEST_START_MS = 10000
};

static void remove_when_answered(struct cleanup_order *order)
{
    int connection = order->fds[1];
    const char *name = order->data;

    /* The runtime, or the agent, reads the end of this and hangs up. */
    shutdown(connection, SHUT_WR);
    poll(&(struct pollfd){connection, POLLRDHUP}, 1,
         connection == NO_CONNECTION ? LONGEST_START_MS : -1);
    if (*name)
        unlinkat(order->fds[0], name, 0);
}

/* `held` is the file, or the directory in which it is to have its name. */
static struct error *arrange_removal(struct placement *placement, struct cleanup *cleanup,
                                     int connection, int held)
{
    return cleanup_set(cleanup, &placement->task,
                       &(struct cleanup_order){remove_when_answered,
                                               {held, connection},
                                               connection == NO_CONNECTION ? 1 : 2,
                                               placement->name,
                                               sizeof(placement->name)});
}

struct error *placement_in_memory(struct placement *placement, struct cleanup *cleanup,
                                  int connection)
{
    CLEANUP(close_fd) int file = memfd_create("clrlens-agent.so", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int errnum = file < 0 ? errno : agent_image_write(file);

    if (!errnum && fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) < 0)
        errnum = errno;
    if (errnum)
        return error_os(errnum, "cannot create a file in memory");

    /* The helper's pid cannot pass to a stranger while the request is under way. */
    int held;
    TRY(arrange_removal(placement, cleanup, connection, file));
    TRY(cleanup_find_fd(&placement->task, 0, &held));
    buffer_printf(&placement->path, "/proc/%d/fd/%d", cleanup->pid, held);
    return buffer_check(&placement->path);
}

/* A file stays only if clrlens and its helper were both killed in the moment of an attach. */
static void remove_stale_files(int directory)
{
    int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(close_directory) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    struct stat file;

    if (!listing) {
        close_fd(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (starts_with(entry->d_name, NAME_PREFIX) &&
            fstatat(directory, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            file.st_uid == geteuid() && file.st_mtime < (clock_utc() - STALE_AGE) / SECOND)
            unlinkat(directory, entry->d_name, 0);
    }
}

/* It stays this user's, and anybody may read it: that holds whatever the target's user maps to. */
static int write_library(int directory, const char *name)
{
    CLEANUP(close_fd)
    int file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

    if (file < 0 || fchmod(file, 0444) < 0)
        return errno;
    return agent_image_write(file);
}

struct error *placement_in_directory(struct placement *placement, struct cleanup *cleanup,
                                     int connection, int directory, const char *path_in_target)
{
    uint64_t unique;

    if (getrandom(&unique, sizeof(unique), 0) != sizeof(unique))
        return error_os(errno, "cannot get random bytes");
    remove_stale_files(directory);

    placement->directory = directory;
    snprintf(placement->name, sizeof(placement->name), NAME_PREFIX "%016" PRIx64 ".so", unique);
    TRY(arrange_removal(placement, cleanup, connection, directory));
    int errnum = write_library(directory, placement->name);
    if (errnum)
        return error_os(errnum, "%s", path_in_target);
    buffer_printf(&placement->path, "%s%s%s", path_in_target,
                  ends_with(path_in_target, "/") ? "" : "/", placement->name);
    return buffer_check(&placement->path);
}

void placement_deinit(struct placement *placement)
{
    if (placement->name[0])
        unlinkat(placement->directory, placement->name, 0);
    cleanup_cancel(&placement->task);
    buffer_deinit(&placement->path);
    *placement = (struct placement){0};
}

void placement_abandon(struct placement *placement)
{
    cleanup_hand_over(&placement->task);
    placement->name[0] = '\0';
}
