/* The COM objects through which the runtime loads and calls the agent. */

#include <string.h>

#include "agent.h"
#include "unloading.h"

/* Places in the tables of IUnknown, IClassFactory and ICorProfilerCallback11. */
enum slot {
    QUERY_INTERFACE = 0,
    ADD_REF = 1,
    RELEASE = 2,

    CREATE_INSTANCE = 3,
    LOCK_SERVER = 4,
    FACTORY_SLOTS,

    INITIALIZE = 3,
    SHUTDOWN = 4,
    ASSEMBLY_UNLOAD_STARTED = 11,
    MODULE_LOAD_FINISHED = 14,
    MODULE_UNLOAD_STARTED = 15,
    RUNTIME_SUSPEND_STARTED = 42,
    RUNTIME_RESUME_FINISHED = 46,
    OBJECT_ALLOCATED = 50,
    EXCEPTION_WAS_THROWN = 54,
    EXCEPTION_SEARCH_FUNCTION_ENTER = 55,
    EXCEPTION_SEARCH_FUNCTION_LEAVE = 56,
    EXCEPTION_SEARCH_FILTER_ENTER = 57,
    EXCEPTION_SEARCH_FILTER_LEAVE = 58,
    EXCEPTION_SEARCH_CATCHER_FOUND = 59,
    EXCEPTION_UNWIND_FUNCTION_ENTER = 62,
    INITIALIZE_FOR_ATTACH = 80,
    PROFILER_ATTACH_COMPLETE = 81,
    PROFILER_DETACH_SUCCEEDED = 82,
    EVENT_PIPE_EVENT_DELIVERED = 95,
    LOAD_AS_NOTIFICATION_ONLY = 97,
    CALLBACK_SLOTS,
};

enum {
    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREP = 7,
};

static const struct com_id unknown_id = {0, 0, 0, {0xc0, 0, 0, 0, 0, 0, 0, 0x46}};
static const struct com_id factory_id = {1, 0, 0, {0xc0, 0, 0, 0, 0, 0, 0, 0x46}};

/* The runtime asks for ICorProfilerCallback2, then for 11, and derives the others from that. */
static const struct com_id callback_2_id = {
    0x8a8cc829, 0xccf2, 0x49fe, {0xbb, 0xae, 0x0f, 0x02, 0x22, 0x28, 0x07, 0x1a}};
static const struct com_id callback_11_id = {
    0x42350846, 0xaaed, 0x47f7, {0xb1, 0x28, 0xfd, 0x0c, 0x98, 0x88, 0x1c, 0xde}};

struct factory {
    com_method *const *methods;
    bool makes_guard;
};

struct profiler {
    com_method *const *methods;
    atomic_uint references;
    bool is_guard;
    bool is_notification_only;
    struct agent agent;
};

static bool is_id(const struct com_id *id, const struct com_id *other)
{
    return memcmp(id, other, sizeof(*id)) == 0;
}

/* For every method that has nothing to do, whatever its parameters. */
static hresult ignore(void)
{
    return RESULT_OK;
}

static uint32_t add_reference(struct profiler *profiler)
{
    return ++profiler->references;
}

static uint32_t release(struct profiler *profiler)
{
    uint32_t left = --profiler->references;

    /* A process that exits may leave the agent's threads running. */
    if (left == 0 && !profiler->agent.is_running) {
        agent_deinit(&profiler->agent);
        free(profiler);
    }
    return left;
}

static hresult query_profiler(struct profiler *profiler, const struct com_id *id, void **object)
{
    *object = NULL;
    if (!is_id(id, &unknown_id) && !is_id(id, &callback_2_id) && !is_id(id, &callback_11_id))
        return RESULT_NO_INTERFACE;
    add_reference(profiler);
    *object = profiler;
    return RESULT_OK;
}

/* This leaves the one place for a main profiler to whoever has it or wants it. */
static hresult load_as_notification_only(struct profiler *profiler, int32_t *answer)
{
    *answer = profiler->is_notification_only = true;
    return RESULT_OK;
}

static hresult initialize_at_launch(struct profiler *profiler, void *unknown)
{
    return profiler->is_notification_only
               ? agent_launch(&profiler->agent, unknown, profiler->is_guard)
               : AGENT_OLD_RUNTIME;
}

static hresult initialize_for_attach(struct profiler *profiler, void *unknown, const void *data,
                                     uint32_t size)
{
    struct agent_request request;

    if (size != sizeof(request))
        return AGENT_BAD_REQUEST;
    if (!profiler->is_notification_only)
        return AGENT_OLD_RUNTIME;
    memcpy(&request, data, sizeof(request));
    return agent_attach(&profiler->agent, unknown, &request);
}

static hresult attach_complete(struct profiler *profiler)
{
    agent_activate(&profiler->agent);
    return RESULT_OK;
}

static hresult detach_succeeded(struct profiler *profiler)
{
    agent_await_threads(&profiler->agent);
    return RESULT_OK;
}

static hresult shut_down(struct profiler *profiler)
{
    agent_prepare_for_exit(&profiler->agent);
    return RESULT_OK;
}

/* The parameters after the payload are of no use, and are left out. */
static hresult event_delivered(struct profiler *profiler, uintptr_t provider, uint32_t id,
                               uint32_t version, uint32_t metadata_size, const void *metadata,
                               uint32_t size, const void *payload)
{
    const struct delivered_event event = {provider, id, version, payload, size};

    (void)metadata_size;
    (void)metadata;
    agent_deliver(&profiler->agent, &event);
    return RESULT_OK;
}

static hresult object_allocated(struct profiler *profiler, uintptr_t object, uintptr_t class)
{
    agent_note_object(&profiler->agent, object, class);
    return RESULT_OK;
}

static hresult module_load_finished(struct profiler *profiler, uintptr_t module, hresult outcome)
{
    if (!has_failed(outcome))
        unloading_note_load(&profiler->agent, module);
    return RESULT_OK;
}

static hresult module_unload_started(struct profiler *profiler)
{
    agent_delay_unloading(&profiler->agent);
    return RESULT_OK;
}

static hresult note(struct profiler *profiler, enum runtime_step step, uintptr_t subject)
{
    agent_note_step(&profiler->agent, step, subject);
    return RESULT_OK;
}

static hresult assembly_unload_started(struct profiler *profiler)
{
    return note(profiler, ASSEMBLY_UNLOADING, 0);
}

static hresult suspend_started(struct profiler *profiler, uint32_t reason)
{
    return note(profiler, PAUSE_STARTING,
                reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREP);
}

static hresult resume_finished(struct profiler *profiler)
{
    return note(profiler, PAUSE_OVER, 0);
}

static hresult exception_thrown(struct profiler *profiler, uintptr_t object)
{
    return note(profiler, EXCEPTION_THROWN, object);
}

static hresult search_function_enter(struct profiler *profiler, uintptr_t function)
{
    return note(profiler, EXCEPTION_SEARCHES, function);
}

static hresult search_function_leave(struct profiler *profiler)
{
    return note(profiler, EXCEPTION_SEARCHED, 0);
}

static hresult search_filter_enter(struct profiler *profiler)
{
    return note(profiler, EXCEPTION_FILTER_STARTING, 0);
}

static hresult search_filter_leave(struct profiler *profiler)
{
    return note(profiler, EXCEPTION_FILTER_OVER, 0);
}

static hresult search_catcher_found(struct profiler *profiler, uintptr_t function)
{
    return note(profiler, EXCEPTION_CATCHER_FOUND, function);
}

static hresult unwind_function_enter(struct profiler *profiler, uintptr_t function)
{
    return note(profiler, EXCEPTION_UNWINDS, function);
}

#pragma GCC diagnostic ignored "-Woverride-init"

static com_method *const profiler_methods[CALLBACK_SLOTS] = {
    [0 ... CALLBACK_SLOTS - 1] = (com_method *)ignore,
    [QUERY_INTERFACE] = (com_method *)query_profiler,
    [ADD_REF] = (com_method *)add_reference,
    [RELEASE] = (com_method *)release,
    [INITIALIZE] = (com_method *)initialize_at_launch,
    [SHUTDOWN] = (com_method *)shut_down,
    [ASSEMBLY_UNLOAD_STARTED] = (com_method *)assembly_unload_started,
    [MODULE_LOAD_FINISHED] = (com_method *)module_load_finished,
    [MODULE_UNLOAD_STARTED] = (com_method *)module_unload_started,
    [RUNTIME_SUSPEND_STARTED] = (com_method *)suspend_started,
    [RUNTIME_RESUME_FINISHED] = (com_method *)resume_finished,
    [OBJECT_ALLOCATED] = (com_method *)object_allocated,
    [EXCEPTION_WAS_THROWN] = (com_method *)exception_thrown,
    [EXCEPTION_SEARCH_FUNCTION_ENTER] = (com_method *)search_function_enter,
    [EXCEPTION_SEARCH_FUNCTION_LEAVE] = (com_method *)search_function_leave,
    [EXCEPTION_SEARCH_FILTER_ENTER] = (com_method *)search_filter_enter,
    [EXCEPTION_SEARCH_FILTER_LEAVE] = (com_method *)search_filter_leave,
    [EXCEPTION_SEARCH_CATCHER_FOUND] = (com_method *)search_catcher_found,
    [EXCEPTION_UNWIND_FUNCTION_ENTER] = (com_method *)unwind_function_enter,
    [INITIALIZE_FOR_ATTACH] = (com_method *)initialize_for_attach,
    [PROFILER_ATTACH_COMPLETE] = (com_method *)attach_complete,
    [PROFILER_DETACH_SUCCEEDED] = (com_method *)detach_succeeded,
    [EVENT_PIPE_EVENT_DELIVERED] = (com_method *)event_delivered,
    [LOAD_AS_NOTIFICATION_ONLY] = (com_method *)load_as_notification_only,
};

static hresult create_instance(const struct factory *factory, void *outer, const struct com_id *id,
                               void **object)
{
    struct profiler *profiler = calloc(1, sizeof(*profiler));

    (void)outer;
    *object = NULL;
    if (!profiler)
        return RESULT_NO_MEMORY;
    profiler->methods = profiler_methods;
    profiler->references = 1;
    profiler->is_guard = factory->makes_guard;
    agent_init(&profiler->agent);

    hresult result = query_profiler(profiler, id, object);
    release(profiler);
    return result;
}

static hresult query_factory(const void *factory, const struct com_id *id, const void **object)
{
    *object = is_id(id, &unknown_id) || is_id(id, &factory_id) ? factory : NULL;
    return *object ? RESULT_OK : RESULT_NO_INTERFACE;
}

static com_method *const factory_methods[FACTORY_SLOTS] = {
    [QUERY_INTERFACE] = (com_method *)query_factory,
    [ADD_REF] = (com_method *)ignore,
    [RELEASE] = (com_method *)ignore,
    [CREATE_INSTANCE] = (com_method *)create_instance,
    [LOCK_SERVER] = (com_method *)ignore,
};

/* The library's only export. */
__attribute__((visibility("default"))) hresult
DllGetClassObject(const struct com_id *class_id, const struct com_id *id, const void **object);

hresult DllGetClassObject(const struct com_id *class_id, const struct com_id *id,
                          const void **object)
{
    static const struct factory agents = {factory_methods};
    static const struct factory guards = {factory_methods, .makes_guard = true};

    *object = NULL;
    if (memcmp(class_id, AGENT_CLASS_ID, sizeof(*class_id)) == 0)
        return query_factory(&agents, id, object);
    if (memcmp(class_id, GUARD_CLASS_ID, sizeof(*class_id)) == 0)
        return query_factory(&guards, id, object);
    return RESULT_NO_CLASS;
}
