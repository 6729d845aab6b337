/* The runtime's threads. */
#pragma once

#include "sos.h"

/* Zero-initialised, it is before the first. */
struct thread_iterator {
    struct sos_thread thread;
    uint64_t address;
    uint32_t left;
    bool has_failed;
};

bool threads_next(struct thread_iterator *threads);

/* Whether it has begun and not yet ended. */
bool thread_runs(const struct sos_thread *thread);
