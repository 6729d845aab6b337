/* One thread: its frames, the objects that they refer to, and its exception. */
#include <string.h>

#include "answers.h"
#include "guard.h"
#include "threads.h"

/* Places in the tables of IXCLRDataProcess, IXCLRDataTask and IXCLRDataStackWalk. */
enum {
    PROCESS_TASK = 7,

    TASK_STACK_WALK = 11,
    TASK_EXCEPTION = 15,

    WALK_CONTEXT = 3,
    WALK_NEXT = 5,
    WALK_REQUEST = 9,
};

/* The size of a Windows CONTEXT, its flag for the control registers, and their places in words. */
#if defined(__x86_64__)
enum {
    CONTEXT_WORDS = 154,
    CONTEXT_CONTROL = 0x100001,
    CONTEXT_SP = 19,
    CONTEXT_IP = 31
};
#elif defined(__aarch64__)
enum {
    CONTEXT_WORDS = 114,
    CONTEXT_CONTROL = 0x400001,
    CONTEXT_SP = 32,
    CONTEXT_IP = 33
};
#endif

enum {
    ALL_KINDS_OF_FRAME = 0xf,
    SOURCE_IS_MARK = 1,
    MOST_FRAMES = 1 << 20, /* ends the walk of a damaged stack */
    LONGEST_MARK_NAME = 64,
};

#define REQUEST_MARK UINT32_C(0xf0000000)

static bool is_mark_of(uint64_t mark, const char16_t *kind, size_t size)
{
    char16_t name[LONGEST_MARK_NAME] = {0};
    uint32_t length;

    return CALL(sos, SOS_FRAME_NAME, read_word(mark), LONGEST_MARK_NAME, name, &length) &&
           memcmp(name, kind, size) == 0;
}

#define IS_MARK_OF(mark, kind) is_mark_of(mark, kind, sizeof(kind))

/* `was_interrupted` says that the code of the next frame has no return address, but its own. */
static bool send_frame(struct com_object *walk, bool *was_interrupted)
{
    _Alignas(16) uint64_t context[CONTEXT_WORDS];
    struct dac_frame frame = {0};
    uint32_t size;

    if (!CALL(walk, WALK_CONTEXT, CONTEXT_CONTROL, (uint32_t)sizeof(context), &size, context) ||
        !CALL(walk, WALK_REQUEST, REQUEST_MARK, 0, NULL, (uint32_t)sizeof(frame.position),
              &frame.position))
        return false;
    if (frame.position) {
        (void)CALL(sos, SOS_METHOD_OF_FRAME, frame.position, &frame.method);
        frame.calls_native_code = IS_MARK_OF(frame.position, u"InlinedCallFrame");
        *was_interrupted = IS_MARK_OF(frame.position, u"FaultingExceptionFrame") ||
                           IS_MARK_OF(frame.position, u"RedirectedThreadFrame") ||
                           IS_MARK_OF(frame.position, u"ResumableFrame");
    } else {
        frame = (struct dac_frame){context[CONTEXT_SP], context[CONTEXT_IP] - !*was_interrupted};
        *was_interrupted = false;
    }
    send_record((struct dac_record){DAC_FRAME, .frame = frame}, NULL);
    return true;
}

static bool send_frames(uint64_t tid)
{
    CLEANUP(com_release) struct com_object *task = NULL;
    CLEANUP(com_release) struct com_object *walk = NULL;
    hresult result = CALL(process, PROCESS_TASK, (uint32_t)tid, &task)
                         ? CALL_FOR_RESULT(task, TASK_STACK_WALK, ALL_KINDS_OF_FRAME, &walk)
                         : RESULT_FAILED;
    bool was_interrupted = true;

    for (size_t left = MOST_FRAMES; left > 0 && result == RESULT_OK; left--) {
        if (!send_frame(walk, &was_interrupted))
            return true;
        result = CALL_FOR_RESULT(walk, WALK_NEXT);
    }
    return result == RESULT_FALSE;
}

static void send_local(const struct sos_stack_reference *reference)
{
    uint64_t position =
        reference->source_kind == SOURCE_IS_MARK ? reference->source : reference->stack_pointer;

    if (reference->object)
        send_record((struct dac_record){DAC_LOCAL, .local = {position, reference->object}}, NULL);
}

static bool send_locals(uint64_t tid)
{
    return visit_stack_references((uint32_t)tid, send_local);
}

/* The runtime remembers the last exception long after it has been handled. */
static bool has_exception_in_flight(uint64_t tid)
{
    CLEANUP(com_release) struct com_object *task = NULL;
    CLEANUP(com_release) struct com_object *state = NULL;

    return CALL(process, PROCESS_TASK, (uint32_t)tid, &task) &&
           CALL(task, TASK_EXCEPTION, &state) && state;
}

hresult answer_stack(uint64_t address)
{
    struct sos_thread_store store;
    struct sos_thread thread;

    if (!CALL(sos, SOS_THREAD_STORE, &store) || !CALL(sos, SOS_THREAD, address, &thread)) {
        send_defect(DEFECT_STACK);
        return RESULT_OK;
    }

    uint64_t exception =
        guarded(has_exception_in_flight, thread.tid) ? read_word(thread.last_thrown) : 0;
    send_record((struct dac_record){DAC_THREAD_STATE,
                                    .thread_state = {exception, address == store.finalizer,
                                                     thread.is_cooperative}},
                NULL);
    if (!guarded(send_frames, thread.tid) || !guarded(send_locals, thread.tid))
        send_defect(DEFECT_STACK);
    return RESULT_OK;
}
