#include "capture/process/budget.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/memory_budget.h"
#include "base/units.h"
#include "capture/process/lines.h"
#include "capture/process/memory.h"

/* A cgroup in which others hold less is clrlens's own, and all of it may be used. */
#define SMALLEST_NEIGHBOUR (16 * MB)

#define SMALLEST_RESERVE (6 * MB)
#define AMPLE_RESERVE (512 * MB)
#define LARGEST_DISK_RESERVE (256 * MB)

enum {
    MAPS_INODE_FIELD = 4
};

#define ELSEWHERE "outside that limit: on the host, or in a container of its own."

/* What clrlens would hold with one more array, and what would be free without clrlens. */
struct claim {
    uint64_t bytes;
    struct memory_room room;
};

struct spilled_array {
    ino_t inode;
    size_t size;
};

static struct {
    pthread_mutex_t lock;
    bool has_gauge;
    struct memory_gauge gauge;
    uint64_t idle_mappings;   /* writable memory that was mapped but unused at the first array */
    uint64_t write_allowance; /* what may be written before the next look at the room */
    VEC(struct spilled_array) spilled;
    bool lacks_disk;
    struct claim refused; /* the latest, if any */
} budget = {PTHREAD_MUTEX_INITIALIZER};

bool is_in_memory(int fd)
{
    struct statfs mount;

    return fstatfs(fd, &mount) == 0 && (mount.f_type == TMPFS_MAGIC || mount.f_type == RAMFS_MAGIC);
}

uint64_t disk_room(int fd)
{
    struct statfs mount;

    if (fstatfs(fd, &mount) != 0 || mount.f_blocks == 0)
        return UINT64_MAX;
    uint64_t reserve = MIN(LARGEST_DISK_RESERVE, mount.f_blocks * mount.f_bsize / 20);
    return excess(mount.f_bavail * mount.f_bsize, reserve);
}

static struct memory_room read_room(void)
{
    if (!TAKE_AND_RESET(budget.has_gauge, true))
        memory_gauge_init(&budget.gauge, getpid());
    return memory_gauge_read(&budget.gauge);
}

/* These two are what is left to others, of what would be free without clrlens. */
static uint64_t preferred_reserve(uint64_t available)
{
    return MAX(MIN(available / 2, AMPLE_RESERVE), available / 8);
}

static uint64_t least_reserve(uint64_t available)
{
    return MAX(MIN(available / 4, AMPLE_RESERVE / 2), SMALLEST_RESERVE);
}

/* Its blocks are allocated now, since a full disk would show later only as SIGBUS. */
static int open_on_disk(size_t size)
{
    const char *const directories[] = {temporary_directory(), "/var/tmp", "."};

    for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
        CLEANUP(close_fd) int fd = -1;
        error_destroy(open_scratch_file(directories[i], &fd));
        struct stat file;
        if (fstat(fd, &file) != 0 || is_in_memory(fd) || disk_room(fd) < size ||
            posix_fallocate(fd, 0, (off_t)size) != 0)
            continue;
        error_destroy(vec_push(&budget.spilled, (struct spilled_array){file.st_ino, size}));
        return TAKE_FD(fd);
    }
    budget.lacks_disk = true;
    return -1;
}

/* Of those that have not been freed. */
static uint64_t bytes_on_disk(void)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    uint64_t bytes = 0;

    if (budget.spilled.count > 0)
        error_destroy(process_read_file(getpid(), "maps", &maps));
    for_each_line (line, &maps) {
        ino_t inode = strtoull(skip_words(line, MAPS_INODE_FIELD), NULL, 10);
        size_t size = 0;
        /* An inode's number is used again. */
        vec_for_each (array, &budget.spilled)
            size = array->inode == inode ? array->size : size;
        bytes += size;
    }
    return bytes;
}

/* An array takes memory only as it is filled, so what is mapped counts, not what is resident. */
static struct claim make_claim(size_t size)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    struct memory_room room = read_room();

    if (room.bytes == UINT64_MAX)
        return (struct claim){size, room};
    error_destroy(process_read_file(getpid(), "status", &status));
    uint64_t resident = lines_number(&status, "RssAnon:") * KB;
    uint64_t mapped = lines_number(&status, "VmData:") * KB;
    budget.idle_mappings = budget.idle_mappings ?: excess(mapped, resident);

    room.bytes += resident + room.swap_bytes;
    if (room.cgroup_limit && excess(room.cgroup_limit, room.bytes) < SMALLEST_NEIGHBOUR)
        room.bytes = UINT64_MAX;
    return (struct claim){MAX(excess(mapped, budget.idle_mappings), resident) + size, room};
}

static bool fits(struct claim claim, uint64_t (*reserve)(uint64_t available))
{
    return claim.bytes <= excess(claim.room.bytes, reserve(claim.room.bytes));
}

static bool decide(struct claim claim)
{
    if (!fits(claim, least_reserve))
        budget.refused = claim;
    return fits(claim, least_reserve);
}

/* Work in any order reads the arrays on disk in any order too, so those must fit as well. */
static bool admit_array(size_t size)
{
    pthread_mutex_lock(&budget.lock);
    bool is_allowed = decide(make_claim(size + bytes_on_disk()));
    pthread_mutex_unlock(&budget.lock);
    return is_allowed;
}

static bool place_array(size_t size, int *file)
{
    pthread_mutex_lock(&budget.lock);
    struct claim claim = make_claim(size);
    bool is_allowed =
        fits(claim, preferred_reserve) || (*file = open_on_disk(size)) >= 0 || decide(claim);
    pthread_mutex_unlock(&budget.lock);
    return is_allowed;
}

static struct error *admit_to_memory(int fd, size_t size, struct memory_room room)
{
    struct stat file;

    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    uint64_t held = (uint64_t)file.st_blocks * S_BLKSIZE;
    /* A small file is not what fills the cgroup. */
    if (held + size < MB || room.bytes >= least_reserve(room.bytes + held) + size)
        return NULL;
    return error_hint(
        error_new("the file is on tmpfs, where it takes %s of clrlens's memory, and %s",
                  human_bytes(held).text, describe_room(room).text),
        "Write to a disk or to standard output, or run clrlens " ELSEWHERE);
}

/* Whoever needs a page in a full cgroup waits until one is on disk, and may be killed meanwhile. */
static void write_out(int fd)
{
    if (sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT) == 0)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

static struct error *admit_write(int fd, size_t size)
{
    struct memory_room room = {.bytes = UINT64_MAX};

    pthread_mutex_lock(&budget.lock);
    if (size >= budget.write_allowance) {
        room = read_room();
        budget.write_allowance = room.bytes / 16;
    }
    budget.write_allowance = excess(budget.write_allowance, size);
    pthread_mutex_unlock(&budget.lock);

    if (room.bytes == UINT64_MAX)
        return NULL;
    if (is_in_memory(fd))
        return admit_to_memory(fd, size, room);
    if (room.dirty_bytes > room.bytes / 4)
        write_out(fd);
    return NULL;
}

void budget_enable(void)
{
    static const struct memory_budget operations = {admit_array, place_array, admit_write};

    budget.write_allowance = MB;
    memory_budget = &operations;
}

struct error *budget_explain(struct error *error)
{
    if (!error || error->kind != ERROR_NO_MEMORY || !budget.refused.bytes)
        return error;
    error_destroy(error);
    return error_hint(
        error_new("this needs at least %s of memory, and %s",
                  human_bytes(budget.refused.bytes).text, describe_room(budget.refused.room).text),
        "It was stopped, so that no process would be killed. Run clrlens " ELSEWHERE " %s",
        !budget.lacks_disk
            ? "'clrlens heap collect' also works here, and its file can be examined anywhere."
            : "Or set TMPDIR to a directory on a disk, which it then uses instead.");
}
