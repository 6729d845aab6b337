#include "rundown_lock.h"

#include <poll.h>

#include "host.h"

/* It counts checks, not time, since the whole process may be stopped meanwhile. */
enum {
    UNLOADING_CHECKS = 3000,
    CATCHING_UP_CHECKS = 500,
    CHECK_MS = 1,
};

void rundown_lock_init(struct rundown_lock *lock, struct runtime *runtime)
{
    *lock = (struct rundown_lock){runtime, host_open_shared()};
}

void rundown_lock_deinit(struct rundown_lock *lock)
{
    close_fd(&lock->waiting_flag);
}

/* It is over when the thread rests, or announces the next. */
void rundown_lock_catch_up(struct rundown_lock *lock)
{
    for (int checks = 0; checks < CATCHING_UP_CHECKS; checks++) {
        if (lock->unloader || !host_finalizer_is_running())
            return;
        poll(NULL, 0, CHECK_MS);
    }
}

/*
 * An unloading takes too long only if a heap walk's agent has made it wait before it has freed
 * anything, perhaps for this very thread. Giving up is then safe, and ends the deadlock.
 */
void rundown_lock_note_ending(struct rundown_lock *lock)
{
    lock->endings++;
    for (int checks = 0; lock->is_unloading && !host_flag_is_raised(lock->waiting_flag); checks++) {
        if (checks == UNLOADING_CHECKS)
            lock->is_unloading = false;
        poll(NULL, 0, CHECK_MS);
    }
}

/* Each side announces itself before it looks at the other, so at least one sees the other. */
static void begin_unloading(struct rundown_lock *lock)
{
    if (lock->is_unloading)
        return;
    for (;;) {
        lock->is_unloading = true;
        unsigned endings = lock->endings;
        if (endings == lock->past_endings)
            return;
        lock->is_unloading = false;
        host_set_flag(lock->waiting_flag, true);
        runtime_await_sessions(lock->runtime);
        host_set_flag(lock->waiting_flag, false);
        lock->past_endings = endings;
    }
}

/*
 * Several assemblies may be announced at once, and are then unloaded in turn. .NET 6 announces only
 * their modules. Other threads free the modules that they have failed to load, which have no code.
 */
void rundown_lock_note_step(struct rundown_lock *lock, enum runtime_step step, uintptr_t subject)
{
    if (step == ASSEMBLY_UNLOADING || (step == MODULE_UNLOADING && host_is_finalizer_thread()))
        lock->unloader = host_this_thread();
    else if (!lock->unloader || lock->unloader != host_this_thread())
        return;

    if (step == ASSEMBLY_UNLOADING || step == MODULE_UNLOADING)
        begin_unloading(lock);
    else if (step == PAUSE_STARTING)
        lock->is_in_second_step = !subject;
    else if (step == PAUSE_OVER && lock->is_in_second_step)
        lock->is_unloading = false;
}
