#include "capture/agent/spool.h"

#include <errno.h>

#include "base/file.h"
#include "base/memory_budget.h"
#include "base/units.h"
#include "capture/process/budget.h"
#include "capture/process/memory.h"

#define CHUNK_SIZE (256 * KB)
#define CHECK_INTERVAL (32 * MB)

/* How much more a file that already has `size` bytes may take. */
static uint64_t room_beside(int fd, uint64_t size)
{
    if (!is_in_memory(fd))
        return disk_room(fd);
    /* The graph and the process need the other half of what was free. */
    uint64_t memory = process_memory_room(&(struct process){.pid = getpid()}).bytes;
    return MIN(disk_room(fd), excess(memory, size) / 2);
}

static bool is_better(const struct spool *other, const struct spool *best, uint64_t wanted)
{
    if (!best->directory)
        return true;
    if (best->room < wanted)
        return other->room > best->room;
    return other->room >= wanted && is_in_memory(best->fd) && !is_in_memory(other->fd);
}

struct error *spool_open(struct spool *spool, const char *const *directories, uint64_t wanted)
{
    CLEANUP(error_cleanup) struct error *first_error = NULL;

    for (; *directories; directories++) {
        CLEANUP(spool_deinit) struct spool candidate = {0};
        struct error *error = open_scratch_file(*directories, &candidate.fd);
        if (error) {
            error_destroy(first_error ? error : NULL);
            first_error = first_error ?: error;
            continue;
        }
        candidate.directory = *directories;
        candidate.behind.fd = candidate.fd;
        candidate.room = room_beside(candidate.fd, 0);
        if (is_better(&candidate, spool, wanted))
            candidate = TAKE_AND_RESET(*spool, candidate);
    }
    if (spool->directory)
        return NULL;
    return error_hint(TAKE(first_error), "Set TMPDIR to a directory that can be written to.");
}

void spool_deinit(struct spool *spool)
{
    write_behind_deinit(&spool->behind);
    if (TAKE(spool->directory))
        close_fd(&spool->fd);
}

static struct error *write_failed(const struct spool *spool, int errnum)
{
    return error_hint(error_os(errnum, "cannot keep more than %s of the heap walk in %s",
                               human_bytes(spool->size).text, spool->directory),
                      "Set TMPDIR to a directory on a disk with more room.");
}

struct error *spool_write(struct spool *spool, const void *bytes, size_t size,
                          struct observer *observer)
{
    if (size > spool->allowance) {
        uint64_t room = room_beside(spool->fd, spool->size);
        spool->allowance = MIN(room, CHECK_INTERVAL);
        notify(observer, NOTICE_PROGRESS, "Received %s of the heap walk",
               human_bytes(spool->size).text);
    }
    if (size > spool->allowance)
        return write_failed(spool, ENOSPC);
    TRY(error_context(memory_budget_admit_write(spool->fd, size), "cannot keep the heap walk in %s",
                      spool->directory));
    int errnum = write_all(spool->fd, bytes, size);
    if (errnum)
        return write_failed(spool, errnum);
    spool->size += size;
    spool->allowance -= size;
    write_behind_follow(&spool->behind, spool->size);
    return NULL;
}

struct error *spool_fill(struct spool *spool, struct stream *from, struct observer *observer)
{
    CLEANUP(free_pointer) char *chunk = malloc(CHUNK_SIZE);
    size_t size;

    TRY_ALLOC(chunk);
    do
        TRY(from->read(from, chunk, CHUNK_SIZE, &size)
                ?: spool_write(spool, chunk, size, observer));
    while (size > 0);
    return NULL;
}

struct error *spool_replay(struct spool *spool, struct stream **stream)
{
    write_behind_deinit(&spool->behind);
    if (lseek(spool->fd, 0, SEEK_SET) < 0)
        return error_os(errno, "cannot read the heap walk back");
    return stream_from_fd(TAKE_FD(spool->fd), stream);
}
