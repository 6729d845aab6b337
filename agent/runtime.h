/* The part of the runtime's profiling interface that the agent calls. */
#pragma once

#include <uchar.h>

#include "base/com.h"

/* The method in a slot, given the types of its parameters after the object. */
#define METHOD(object, slot, ...) ((hresult(*)(void *, ##__VA_ARGS__))(object)->methods[slot])

/* The runtime's ICorProfilerInfo12, or a later one. */
struct runtime {
    com_method *const *methods;
};

/* One provider of an EventPipe session. */
struct session_provider {
    const char16_t *name;
    uint64_t keywords;
    uint32_t level;
    const char16_t *arguments;
};

/* What the runtime passes to EventPipeEventDelivered. */
struct delivered_event {
    uintptr_t provider;
    uint32_t id;
    uint32_t version;
    const void *payload;
    uint32_t size;
};

/* Asks the object that the runtime has passed for the interface above. */
hresult runtime_acquire(void *unknown, struct runtime **runtime);
void runtime_release(struct runtime *runtime);

enum wanted_of_runtime {
    WATCH_LARGE_OBJECTS = 1 << 0,
    WATCH_ALL_OBJECTS = 1 << 1,
    MAY_WATCH_ALL_OBJECTS = 1 << 2, /* only at the runtime's start, and then for good */
    WATCH_UNLOADING = 1 << 3,       /* of assemblies, and the pauses in which it ends */
    WATCH_EXCEPTIONS = 1 << 4,
};

/* What those two bits of the mask bring, each with one number. */
enum runtime_step {
    ASSEMBLY_UNLOADING,
    MODULE_UNLOADING,
    PAUSE_STARTING, /* whether it is for a collection */
    PAUSE_OVER,
    EXCEPTION_THROWN,   /* the object, which stays where it is for the moment */
    EXCEPTION_SEARCHES, /* the function in which a handler is looked for next */
    EXCEPTION_SEARCHED,
    EXCEPTION_FILTER_STARTING,
    EXCEPTION_FILTER_OVER,
    EXCEPTION_CATCHER_FOUND, /* the function */
    EXCEPTION_UNWINDS,       /* the function */
};

/*
 * Replaces the mask. Whatever it is, the events of this profiler's sessions are delivered, and
 * so is the unloading of modules.
 */
hresult runtime_watch(struct runtime *runtime, unsigned mask);

/*
 * A main profiler that leaves, or declines to load, is wrongly taken off the count of the others.
 * From then on the runtime overlooks a lone one: it never calls it, and cannot detach it. Ask after
 * runtime_watch().
 */
bool runtime_overlooks_agent(struct runtime *runtime);

/* Each event is delivered on the thread that raises it, unbuffered. There is no rundown. */
hresult runtime_start_session(struct runtime *runtime, const struct session_provider *provider,
                              uint64_t *session);
hresult runtime_stop_session(struct runtime *runtime, uint64_t session);

/*
 * Returns when no session is in the midst of starting or ending. A collection may happen meanwhile,
 * whatever the caller's thread was doing.
 */
void runtime_await_sessions(struct runtime *runtime);

/* An event whose fields are all text. */
struct text_event {
    const char16_t *provider;
    const char16_t *name;
    uint32_t id;
    struct text_field {
        const char16_t *name;
        const char16_t *value;
        size_t size; /* in bytes, with the NUL */
    } fields[2];
};

/*
 * Raises it, with this thread's stack, in every session that asks for its provider. The runtime
 * keeps what it allocates for that.
 */
void runtime_raise(struct runtime *runtime, const struct text_event *event);

/* Before .NET 10 the runtime does not see a keyword go off as a session stops. This shows it. */
hresult runtime_reset_keywords(struct runtime *runtime);

bool runtime_provider_is(struct runtime *runtime, uintptr_t provider, const char16_t *name);

/* Whether objects.h may be asked for handles, as it may from .NET 7 on. */
bool runtime_has_handles(struct runtime *runtime);

/* A blocking collection of every generation. Only for a thread of the agent's own. */
hresult runtime_force_gc(struct runtime *runtime);

#define RESULT_SUSPENSION_IN_PROGRESS UINT32_C(0x80131388)

/* Stops every managed thread at a safe point, as for a collection. Resume on the same thread. */
hresult runtime_suspend(struct runtime *runtime);
hresult runtime_resume(struct runtime *runtime);

/* `function` is 0 for the innermost of some native frames. RESULT_FALSE ends the walk. */
typedef hresult frame_visitor(uintptr_t function, uintptr_t ip, uintptr_t information,
                              uint32_t context_size, const void *context, void *argument);

/* This thread's stack, without dynamic methods. It lets no collection happen. */
hresult runtime_walk_stack(struct runtime *runtime, frame_visitor *visit, void *argument);

/* The last call to make. The runtime unloads the library about 300 ms later. */
hresult runtime_request_detach(struct runtime *runtime);
