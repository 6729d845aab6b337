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

/* What the GC would find on its stack. False if that cannot be read. */
bool visit_stack_references(uint32_t tid, void (*visit)(const struct sos_stack_reference *));
