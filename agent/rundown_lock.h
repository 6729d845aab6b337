/*
 * Keeps rundowns apart from the unloading of assemblies.
 *
 * The finalizer thread unloads in two steps: it frees an assembly's modules, and then pauses the
 * process and takes their code off the runtime's lists. A rundown that meets such code in between
 * reads the freed module, and crashes.
 *
 * A thread that ends a session, for whichever tool and reason, takes the lock of all sessions,
 * raises ProcessInfo, and does the rundown. So that event is where it can be made to wait, and that
 * lock tells when it has finished.
 *
 * Each guard has such a lock. One may have let the finalizer thread pass while the next has it wait
 * for a session's end, which the first must then not hold up. So that wait is shown to them all.
 */
#pragma once

#include <stdatomic.h>

#include "runtime.h"

struct rundown_lock {
    struct runtime *runtime;
    int waiting_flag;              /* raised while that thread waits */
    atomic_uint endings;           /* sessions that have begun to end */
    atomic_bool is_unloading;      /* between the two steps */
    atomic_uint_fast64_t unloader; /* the thread */

    /* Only for that thread. */
    unsigned past_endings; /* of those, how many are known to be over */
    bool is_in_second_step;
};

void rundown_lock_init(struct rundown_lock *lock, struct runtime *runtime);
void rundown_lock_deinit(struct rundown_lock *lock);

/* Once the steps are reported. Waits for an unloading that may have begun before. */
void rundown_lock_catch_up(struct rundown_lock *lock);

/* On ProcessInfo. Waits until no unloading is under way. */
void rundown_lock_note_ending(struct rundown_lock *lock);

/* For the steps of WATCH_UNLOADING. The first of them waits until no session is ending. */
void rundown_lock_note_step(struct rundown_lock *lock, enum runtime_step step, uintptr_t subject);
