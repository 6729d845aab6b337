/*
 * A thread that follows a growing file, writes it out, and drops it from the page cache.
 *
 * Gigabytes of cache would push out other programs' pages, and in a virtual machine fresh pages can
 * be several times slower to fill than recycled ones. The writer never waits for this thread, so a
 * slow disk still has the cache before it.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/common.h"
#include "base/pin.h"

/* Set `fd`, and leave the rest zero. */
struct write_behind {
    int fd;
    _Atomic uint64_t size;
    atomic_bool should_stop;
    bool is_running;
    pthread_t thread;
    struct pin pin;
};

/* Tells it the file's size. A small file is left alone, as is any if no thread can be had. */
void write_behind_follow(struct write_behind *behind, uint64_t size);

void write_behind_deinit(struct write_behind *behind);
