/*
 * The buffers that the kernel writes records into, one for each CPU. They belong to idle events of
 * our own, so they outlast any thread of the target.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"

struct ring {
    int cpu;
    int fd;
    struct perf_event_mmap_page *control; /* the records follow its page */
};

/* Zero-initialised, it may be deinitialised. */
struct rings {
    VEC(struct ring) all;
    size_t size;          /* of each */
    struct buffer joined; /* a record that lay across a ring's end */
};

/* Makes them `size` bytes each, a power of two, or as large as locked memory allows. */
MUST_USE struct error *rings_init(struct rings *rings, size_t size);
void rings_deinit(struct rings *rings);

/* `record` begins with its header, and is borrowed for the call. */
typedef struct error *record_handler(void *context, int cpu, struct cursor record);

/* Hands over all that has been written, ring by ring. */
MUST_USE struct error *rings_drain(struct rings *rings, record_handler *handle, void *context);
