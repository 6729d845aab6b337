#include "capture/agent/write_behind.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/thread.h"

#define LEFT_IN_CACHE (256 * MB)
#define STRIDE (16 * MB)
#define IDLE_TIME (5 * MILLISECOND)

static void *follow(void *argument)
{
    struct write_behind *behind = argument;

    for (uint64_t done = LEFT_IN_CACHE; !behind->should_stop;) {
        if (atomic_load(&behind->size) < done + STRIDE) {
            sleep_for(IDLE_TIME);
            continue;
        }
        if (sync_file_range(behind->fd, (off_t)done, STRIDE, SYNC_FILE_RANGE_WRITE_AND_WAIT) < 0)
            break;
        posix_fadvise(behind->fd, (off_t)done, STRIDE, POSIX_FADV_DONTNEED);
        done += STRIDE;
    }
    return NULL;
}

void write_behind_follow(struct write_behind *behind, uint64_t size)
{
    pin_set(&behind->pin);
    behind->size = size;
    if (size > LEFT_IN_CACHE && !behind->is_running)
        behind->is_running = thread_start(&behind->thread, follow, behind) == 0;
}

void write_behind_deinit(struct write_behind *behind)
{
    pin_check(&behind->pin);
    behind->should_stop = true;
    if (TAKE_AND_RESET(behind->is_running, false))
        pthread_join(behind->thread, NULL);
}
