/* What the GC would start from: handles, stacks, thread statics and the finalization queue. */
#include "answers.h"
#include "guard.h"
#include "heaps.h"
#include "threads.h"

enum {
    HANDLE_PINNED = 3,
    HANDLE_COUNTED = 5,
    HANDLE_DEPENDENT = 6,
    HANDLE_ASYNC_PINNED = 7,
};

enum {
    BATCH = 256,
    FINALIZER_IS_SUPPRESSED = 0x40000000, /* in the 32 bits before an object */
    LONGEST_THREAD = 2048,
};

/* The start of a thread's ThreadLocalData, from .NET 9 on. */
struct thread_locals {
    uint32_t count, collectible_count;
    uint64_t array, collectible_handles, thread;
};

static void send_root(uint64_t object, enum dac_root_kind kind)
{
    if (object)
        send_record((struct dac_record){DAC_ROOT, .root = {object, kind}}, NULL);
}

static void send_handle(const struct sos_handle *handle)
{
    uint64_t object = read_word(handle->address);

    if (handle->kind == HANDLE_DEPENDENT) {
        if (object && handle->secondary)
            send_record(
                (struct dac_record){DAC_WEAK_PAIR, .weak_pair = {object, handle->secondary}}, NULL);
    } else if (handle->kind == HANDLE_PINNED || handle->kind == HANDLE_ASYNC_PINNED) {
        send_root(object, DAC_ROOT_PINNED);
    } else if (handle->is_strong) {
        send_root(object, handle->kind == HANDLE_COUNTED ? DAC_ROOT_COUNTED : DAC_ROOT_STRONG);
    } else {
        send_root(object, DAC_ROOT_WEAK);
    }
}

static bool send_handles(void)
{
    CLEANUP(com_release) struct com_object *enumerator = NULL;
    struct sos_handle handles[BATCH];
    uint32_t count;

    if (!CALL(sos, SOS_HANDLES, &enumerator))
        return false;
    do {
        if (!CALL(enumerator, ENUMERATOR_NEXT, BATCH, handles, &count))
            return false;
        for (uint32_t i = 0; i < count; i++)
            send_handle(&handles[i]);
    } while (count > 0);
    return true;
}

static void send_stack_root(const struct sos_stack_reference *reference)
{
    send_root(reference->object, DAC_ROOT_STACK);
}

static bool send_stack(uint64_t tid)
{
    return visit_stack_references((uint32_t)tid, send_stack_root);
}

/*
 * From .NET 9 on no handle holds a thread's statics, and no call gives their array. Its place in
 * the thread differs by version, but the struct that has it points back at the thread.
 */
static void send_thread_statics(uint64_t thread, uint64_t object_array_type)
{
    struct thread_locals locals;

    for (uint64_t at = thread; at < thread + LONGEST_THREAD; at += sizeof(uint64_t)) {
        if (read_memory(read_word(at), &locals, sizeof(locals)) == sizeof(locals) &&
            locals.thread == thread && locals.count > 0 &&
            read_word(locals.array) == object_array_type) {
            send_root(locals.array, DAC_ROOT_THREAD_STATICS);
            return;
        }
    }
}

static void send_finalization_queue(const struct heap *heap)
{
    const uint64_t *ends = heap->queue_ends;
    uint64_t object;

    for (uint64_t at = ends[END_OF_UNUSED]; at < ends[END_OF_FINALIZING]; at += sizeof(object)) {
        if (read_memory(at, &object, sizeof(object)) < sizeof(object)) {
            send_defect(DEFECT_FINALIZERS);
            return;
        }
        if (at >= ends[END_OF_FINALIZABLE])
            send_root(object, DAC_ROOT_FINALIZING);
        else if (!(read_u32(object - sizeof(uint32_t)) & FINALIZER_IS_SUPPRESSED))
            send_root(object, DAC_ROOT_FINALIZABLE);
    }
}

hresult answer_roots(void)
{
    struct thread_iterator threads = {0};
    struct sos_globals globals;

    if (!CALL(sos, SOS_GLOBALS, &globals))
        return RESULT_FAILED;
    if (!send_handles())
        send_defect(DEFECT_HANDLES);
    while (threads_next(&threads)) {
        if (!thread_runs(&threads.thread))
            continue;
        if (!guarded(send_stack, threads.thread.tid))
            send_defect(DEFECT_STACK);
        if (sos14)
            send_thread_statics(threads.address, globals.object_array_type);
    }
    if (!visit_heaps(send_finalization_queue))
        send_defect(DEFECT_FINALIZERS);
    return RESULT_OK;
}
