/*
 * Sorts stretches by thread. All but each thread's latest few go to a nameless scratch file, so
 * that memory does not follow the length of the trace.
 */
#pragma once

#include "output/export/flame.h"

struct logged_thread {
    uint32_t pid;
    uint64_t tid;
    uint64_t weight;
    VEC(uint64_t) pages; /* offsets in the scratch file */
    VEC(struct stretch) latest;
};

/* Zero-initialised, it is empty. */
struct thread_log {
    VEC(struct logged_thread) threads;
    struct map index;
    int fd;
    uint64_t size; /* of the scratch file, which exists if this is not 0 */
};

void thread_log_deinit(struct thread_log *log);

/* Each thread's stretches come in their order. `key` tells threads apart. */
MUST_USE struct error *thread_log_add(struct thread_log *log, uint64_t key, uint32_t pid,
                                      uint64_t tid, struct stretch stretch);

typedef struct error *stretch_handler(void *context, struct stretch stretch);

MUST_USE struct error *thread_log_replay(const struct thread_log *log,
                                         const struct logged_thread *thread,
                                         stretch_handler *handle, void *context);
