#include "runtime.h"

#include "base/agent_protocol.h"
#include "clr/providers.h"

/* Places in the table of ICorProfilerInfo12. */
enum slot {
    QUERY_INTERFACE = 0,
    RELEASE = 2,
    FORCE_GC = 28,
    DO_STACK_SNAPSHOT = 36,
    REQUEST_PROFILER_DETACH = 58,
    SET_EVENT_MASK_2 = 82,
    SUSPEND_RUNTIME = 97,
    RESUME_RUNTIME = 98,
    EVENT_PIPE_START_SESSION = 101,
    EVENT_PIPE_STOP_SESSION = 103,
    EVENT_PIPE_CREATE_PROVIDER = 104,
    EVENT_PIPE_GET_PROVIDER_INFO = 105,
    EVENT_PIPE_DEFINE_EVENT = 106,
    EVENT_PIPE_WRITE_EVENT = 107,
};

enum {
    MONITOR_MODULE_LOADS = 0x4,
    MONITOR_ASSEMBLY_LOADS = 0x8,
    MONITOR_EXCEPTIONS = 0x40,
    MONITOR_OBJECT_ALLOCATED = 0x100,
    MONITOR_SUSPENDS = 0x10000,
    ENABLE_OBJECT_ALLOCATED = 0x800000,
    ENABLE_STACK_SNAPSHOT = 0x10000000,
    HIGH_MONITOR_LARGE_OBJECT_ALLOCATED = 0x40,
    HIGH_MONITOR_EVENT_PIPE = 0x80,
    SNAPSHOT_WITH_REGISTERS = 1,
    DETACH_ESTIMATE_MS = 300, /* the runtime sleeps for 5 s if it gets to it twice as late */
    LONGEST_PROVIDER_NAME = 64,
    TYPE_CODE_STRING = 18,
};

#define INCONSISTENT_WITH_FLAGS UINT32_C(0x80131374)

static const struct com_id info_12 = {
    0x27b24ccd, 0x1cb1, 0x47c5, {0x96, 0xee, 0x98, 0x19, 0x0d, 0xc3, 0x09, 0x59}};
static const struct com_id info_13 = {
    0x6e6c7ee2, 0x0701, 0x4ec2, {0x9d, 0x29, 0x2e, 0x87, 0x33, 0xb6, 0x69, 0x34}};

hresult runtime_acquire(void *unknown, struct runtime **runtime)
{
    struct runtime *object = unknown;

    return METHOD(object, QUERY_INTERFACE, const struct com_id *,
                  struct runtime **)(object, &info_12, runtime);
}

void runtime_release(struct runtime *runtime)
{
    if (runtime)
        METHOD(runtime, RELEASE)(runtime);
}

hresult runtime_watch(struct runtime *runtime, unsigned mask)
{
    uint32_t low = ENABLE_STACK_SNAPSHOT | MONITOR_MODULE_LOADS;
    uint32_t high = HIGH_MONITOR_EVENT_PIPE;

    low |= mask & WATCH_ALL_OBJECTS ? MONITOR_OBJECT_ALLOCATED : 0;
    low |= mask & MAY_WATCH_ALL_OBJECTS ? ENABLE_OBJECT_ALLOCATED : 0;
    low |= mask & WATCH_UNLOADING ? MONITOR_ASSEMBLY_LOADS | MONITOR_SUSPENDS : 0;
    low |= mask & WATCH_EXCEPTIONS ? MONITOR_EXCEPTIONS : 0;
    high |= mask & WATCH_LARGE_OBJECTS ? HIGH_MONITOR_LARGE_OBJECT_ALLOCATED : 0;
    return METHOD(runtime, SET_EVENT_MASK_2, uint32_t, uint32_t)(runtime, low, high);
}

static hresult take_snapshot(struct runtime *runtime, frame_visitor *visit, uint32_t flags,
                             void *argument)
{
    return METHOD(runtime, DO_STACK_SNAPSHOT, uintptr_t, frame_visitor *, uint32_t, void *, void *,
                  uint32_t)(runtime, 0, visit, flags, argument, NULL, 0);
}

/* A snapshot is first checked against the flags of the profilers that the runtime sees. */
bool runtime_overlooks_agent(struct runtime *runtime)
{
    const uint32_t invalid_flags = UINT32_MAX;

    return take_snapshot(runtime, NULL, invalid_flags, NULL) == INCONSISTENT_WITH_FLAGS;
}

hresult runtime_start_session(struct runtime *runtime, const struct session_provider *provider,
                              uint64_t *session)
{
    const uint32_t unspecified_failure = 0x80004005;
    hresult result =
        METHOD(runtime, EVENT_PIPE_START_SESSION, uint32_t, const struct session_provider *,
               int32_t, uint64_t *)(runtime, 1, provider, false, session);

    return (uint32_t)result == unspecified_failure ? (hresult)AGENT_NO_SESSION : result;
}

hresult runtime_stop_session(struct runtime *runtime, uint64_t session)
{
    return METHOD(runtime, EVENT_PIPE_STOP_SESSION, uint64_t)(runtime, session);
}

/* An id is an address. The runtime takes the lock of all sessions to find that none has this. */
void runtime_await_sessions(struct runtime *runtime)
{
    const uint64_t no_session = 1;

    runtime_stop_session(runtime, no_session);
}

static uintptr_t define_event(struct runtime *runtime, const struct text_event *event)
{
    struct parameter {
        uint32_t type, element_type;
        const char16_t *name;
    } parameters[ARRAY_SIZE(event->fields)];
    uintptr_t provider;
    uintptr_t defined = 0;

    for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
        parameters[i] = (struct parameter){TYPE_CODE_STRING, .name = event->fields[i].name};
    if (has_failed(METHOD(runtime, EVENT_PIPE_CREATE_PROVIDER, const char16_t *,
                          uintptr_t *)(runtime, event->provider, &provider)))
        return 0;

    const uint64_t keywords = 0;
    const uint8_t version = 0, opcode = 0;
    const int32_t needs_stack = true;
    METHOD(runtime, EVENT_PIPE_DEFINE_EVENT, uintptr_t, const char16_t *, uint32_t, uint64_t,
           uint32_t, uint32_t, uint8_t, int32_t, uint32_t, struct parameter *, uintptr_t *)
    (runtime, provider, event->name, event->id, keywords, version, LEVEL_CRITICAL, opcode,
     needs_stack, ARRAY_SIZE(parameters), parameters, &defined);
    return defined;
}

void runtime_raise(struct runtime *runtime, const struct text_event *event)
{
    struct piece {
        const void *bytes;
        uint32_t size, reserved;
    } pieces[ARRAY_SIZE(event->fields)];
    uintptr_t defined = define_event(runtime, event);

    if (!defined)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
        pieces[i] = (struct piece){event->fields[i].value, (uint32_t)event->fields[i].size};
    METHOD(runtime, EVENT_PIPE_WRITE_EVENT, uintptr_t, uint32_t, struct piece *, void *, void *)
    (runtime, defined, ARRAY_SIZE(pieces), pieces, NULL, NULL);
}

hresult runtime_reset_keywords(struct runtime *runtime)
{
    static const struct session_provider next_to_nothing = {u"" CLR_RUNTIME, KEYWORD_SECURITY,
                                                            LEVEL_CRITICAL};
    uint64_t session;
    hresult result = runtime_start_session(runtime, &next_to_nothing, &session);

    return has_failed(result) ? result : runtime_stop_session(runtime, session);
}

bool runtime_provider_is(struct runtime *runtime, uintptr_t provider, const char16_t *name)
{
    char16_t actual[LONGEST_PROVIDER_NAME] = {0};
    uint32_t length;

    if (has_failed(METHOD(runtime, EVENT_PIPE_GET_PROVIDER_INFO, uintptr_t, uint32_t, uint32_t *,
                          char16_t *)(runtime, provider, ARRAY_SIZE(actual), &length, actual)))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(actual) && actual[i] == name[i]; i++) {
        if (!name[i])
            return true;
    }
    return false;
}

bool runtime_has_handles(struct runtime *runtime)
{
    struct runtime *later = NULL;

    METHOD(runtime, QUERY_INTERFACE, const struct com_id *, void *)(runtime, &info_13, &later);
    runtime_release(later);
    return later == runtime;
}

hresult runtime_walk_stack(struct runtime *runtime, frame_visitor *visit, void *argument)
{
    return take_snapshot(runtime, visit, SNAPSHOT_WITH_REGISTERS, argument);
}

hresult runtime_force_gc(struct runtime *runtime)
{
    return METHOD(runtime, FORCE_GC)(runtime);
}

hresult runtime_suspend(struct runtime *runtime)
{
    return METHOD(runtime, SUSPEND_RUNTIME)(runtime);
}

hresult runtime_resume(struct runtime *runtime)
{
    return METHOD(runtime, RESUME_RUNTIME)(runtime);
}

hresult runtime_request_detach(struct runtime *runtime)
{
    return METHOD(runtime, REQUEST_PROFILER_DETACH, uint32_t)(runtime, DETACH_ESTIMATE_MS);
}
