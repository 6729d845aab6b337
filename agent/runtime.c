#include "runtime.h"

/* Places in the table of ICorProfilerInfo12. */
enum slot {
    QUERY_INTERFACE = 0,
    RELEASE = 2,
    GET_MODULE_INFO = 20,
    FORCE_GC = 28,
    DO_STACK_SNAPSHOT = 36,
    REQUEST_PROFILER_DETACH = 58,
    SET_EVENT_MASK_2 = 82,
    EVENT_PIPE_START_SESSION = 101,
    EVENT_PIPE_STOP_SESSION = 103,
    EVENT_PIPE_GET_PROVIDER_INFO = 105,
};

/* The method in a slot, given the types of its parameters after the object. */
#define METHOD(object, slot, ...)                                                                  \
    ((hresult(*)(struct runtime *, ##__VA_ARGS__))(object)->methods[slot])

enum {
    ENABLE_STACK_SNAPSHOT = 0x10000000,
    HIGH_MONITOR_EVENT_PIPE = 0x80,
    DETACH_ESTIMATE_MS = 100,
    LONGEST_PROVIDER_NAME = 64,
};

#define INCONSISTENT_WITH_FLAGS UINT32_C(0x80131374)

static const struct com_id info_12 = {
    0x27b24ccd, 0x1cb1, 0x47c5, {0x96, 0xee, 0x98, 0x19, 0x0d, 0xc3, 0x09, 0x59}};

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

hresult runtime_deliver_events(struct runtime *runtime)
{
    return METHOD(runtime, SET_EVENT_MASK_2, uint32_t, uint32_t)(runtime, ENABLE_STACK_SNAPSHOT,
                                                                 HIGH_MONITOR_EVENT_PIPE);
}

/* A snapshot is first checked against the flags of the profilers that the runtime sees. */
bool runtime_overlooks_agent(struct runtime *runtime)
{
    const uint32_t invalid_flags = UINT32_MAX;

    return METHOD(runtime, DO_STACK_SNAPSHOT, uintptr_t, com_method *, uint32_t, void *, void *,
                  uint32_t)(runtime, 0, NULL, invalid_flags, NULL, NULL, 0) ==
           INCONSISTENT_WITH_FLAGS;
}

hresult runtime_start_session(struct runtime *runtime, const struct session_provider *provider,
                              uint64_t *session)
{
    return METHOD(runtime, EVENT_PIPE_START_SESSION, uint32_t, const struct session_provider *,
                  int32_t, uint64_t *)(runtime, 1, provider, false, session);
}

hresult runtime_stop_session(struct runtime *runtime, uint64_t session)
{
    return METHOD(runtime, EVENT_PIPE_STOP_SESSION, uint64_t)(runtime, session);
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

hresult runtime_describe_module(struct runtime *runtime, uintptr_t module, uintptr_t *assembly,
                                char16_t *path, uint32_t capacity, uint32_t *length)
{
    return METHOD(runtime, GET_MODULE_INFO, uintptr_t, const void **, uint32_t, uint32_t *,
                  char16_t *, uintptr_t *)(runtime, module, NULL, capacity, length, path, assembly);
}

hresult runtime_force_gc(struct runtime *runtime)
{
    return METHOD(runtime, FORCE_GC)(runtime);
}

hresult runtime_request_detach(struct runtime *runtime)
{
    return METHOD(runtime, REQUEST_PROFILER_DETACH, uint32_t)(runtime, DETACH_ESTIMATE_MS);
}
