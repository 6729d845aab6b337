#include "threads.h"

enum {
    THREAD_UNSTARTED = 0x400,
    THREAD_DEAD = 0x800,
    THREAD_REPORTED_DEAD = 0x10000,
    BATCH = 256,
    MOST_THREADS = 1 << 20, /* ends a damaged list that is a ring */
};

bool threads_next(struct thread_iterator *threads)
{
    struct sos_thread_store store = {0};

    if (!threads->address) {
        threads->has_failed = !CALL(sos, SOS_THREAD_STORE, &store);
        threads->thread.next = store.first;
        threads->left = MOST_THREADS;
    }
    threads->address = threads->thread.next;
    if (!threads->address)
        return false;
    threads->has_failed =
        threads->left-- == 0 || !CALL(sos, SOS_THREAD, threads->address, &threads->thread);
    return !threads->has_failed;
}

bool thread_runs(const struct sos_thread *thread)
{
    return thread->tid &&
           !(thread->state & (THREAD_UNSTARTED | THREAD_DEAD | THREAD_REPORTED_DEAD));
}

bool visit_stack_references(uint32_t tid, void (*visit)(const struct sos_stack_reference *))
{
    CLEANUP(com_release) struct com_object *enumerator = NULL;
    struct sos_stack_reference references[BATCH];
    uint32_t count;

    if (!CALL(sos, SOS_STACK_REFERENCES, tid, &enumerator))
        return false;
    do {
        if (!CALL(enumerator, ENUMERATOR_NEXT, BATCH, references, &count))
            return false;
        for (uint32_t i = 0; i < count; i++)
            visit(&references[i]);
    } while (count > 0);
    return true;
}
