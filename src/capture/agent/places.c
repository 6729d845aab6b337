#include "capture/agent/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "capture/agent/directory.h"

/* In a container with a read-only root and a noexec /tmp, /dev usually still serves. */
static const char *const usual_directories[] = {"/tmp", "/var/tmp", "/dev/shm", "/run", "/dev"};

/* Not the kernel's own, and none that a server or a user's process could stall. */
static const char *const local_file_systems[] = {"tmpfs", "ramfs", "rootfs", "overlay",
                                                 "ext2",  "ext3",  "ext4",   "xfs",
                                                 "btrfs", "zfs",   "f2fs",   "bcachefs"};

static struct error *add(struct places *places, int kind, const char *path,
                         const char *path_in_target)
{
    vec_for_each (known, &places->list) {
        if (known->path && strcmp(known->path_in_target, path_in_target) == 0)
            return NULL;
    }
    struct place place = {kind, arena_string(&places->arena, path),
                          arena_string(&places->arena, path_in_target)};
    TRY_ALLOC(place.path && place.path_in_target);
    return vec_push(&places->list, place);
}

static bool is_local(const struct mount *mount)
{
    for (size_t i = 0; i < ARRAY_SIZE(local_file_systems); i++) {
        if (strcmp(mount->type, local_file_systems[i]) == 0)
            return true;
    }
    return false;
}

static struct error *add_mounts(struct places *places)
{
    vec_for_each (mount, &places->target_mounts.mounts) {
        if (is_local(mount) && has_option(mount->options, "rw") &&
            !has_option(mount->options, "noexec"))
            TRY(add(places, PLACE_IN_TARGET, mount->point, mount->point));
    }
    return NULL;
}

/* Whether the target's /proc knows this process, and so its children, by the same numbers. */
static bool shares_pids(int target_root)
{
    char own[16];
    char seen[sizeof(own)] = {0};

    snprintf(own, sizeof(own), "%d", getpid());
    return readlinkat(target_root, "proc/self", seen, sizeof(seen) - 1) > 0 &&
           strcmp(own, seen) == 0;
}

static struct error *add_target_directories(struct places *places, const struct agent_host *host)
{
    if (host->uid == geteuid() && shares_pids(places->target_root))
        TRY(vec_push(&places->list, (struct place){.kind = PLACE_MEMORY}));
    TRY(add(places, PLACE_IN_TARGET, host->temporary_directory, host->temporary_directory));
    for (size_t i = 0; i < ARRAY_SIZE(usual_directories); i++)
        TRY(add(places, PLACE_IN_TARGET, usual_directories[i], usual_directories[i]));
    mount_table_read(&places->target_mounts, host->pid);
    return add_mounts(places);
}

/* A sidecar has only the volume with the socket, and must guess where the target mounts that. */
static struct error *add_shared_directory(struct places *places, const struct agent_host *host)
{
    CLEANUP(free_pointer) char *path = realpath(host->shared_directory, NULL);

    if (!path)
        return NULL;
    TRY(add(places, PLACE_SHARED, path, host->temporary_directory));
    return add(places, PLACE_SHARED, path, path);
}

struct error *places_init(struct places *places, const struct agent_host *host)
{
    *places = (struct places){.user = host->uid, .target_root = process_open_root(host->pid)};
    places->has_target_root = places->target_root >= 0;
    return places->has_target_root ? add_target_directories(places, host)
                                   : add_shared_directory(places, host);
}

void places_deinit(struct places *places)
{
    if (places->has_target_root)
        close(places->target_root);
    mount_table_deinit(&places->target_mounts);
    vec_deinit(&places->list);
    arena_deinit(&places->arena);
}

/* The table is asked first, since even a look at a stalled file system would never return. */
static struct error *open_in_target(const struct places *places, const char *path, int *directory)
{
    const struct mount *mount = mount_table_find(&places->target_mounts, path);

    if (mount && !is_local(mount) && strcmp(mount->type, "devtmpfs") != 0)
        return error_new("%s is on %s, not on a local file system", path, mount->type);
    return open_safe_directory(places->target_root, path, places->user, directory);
}

struct error *places_open(const struct places *places, const struct place *place, int *directory)
{
    if (place->kind == PLACE_IN_TARGET)
        return open_in_target(places, place->path, directory);

    CLEANUP(close_fd) int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return error_os(errno, "cannot open /");
    return open_safe_directory(root, place->path, places->user, directory);
}
