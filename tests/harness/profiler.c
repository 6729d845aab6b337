/*
 * Somebody else's profiler, for the tests and the benchmarks.
 *
 * Loaded at launch, it is the main profiler, and appends 'c' to $PROFILER_LOG after each
 * collection, and 'e' for each EventPipe event that it is shown, though it has no session. It
 * declines to load without that variable, and detaches after the collection that finds the log
 * deleted.
 *
 * It also dwells on the moment in which an assembly is freed but its code is still listed, as a
 * finalizer thread does that has lost its processor. Any rundown in that moment crashes.
 *
 * Attached, it has the heap walked, lets the events fall, and leaves.
 */

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "clr/providers.h"
#include "runtime.h"

enum {
    SET_EVENT_MASK_2 = 82,
    MONITOR_SUSPENDS = 0x10000,
    SUSPEND_FOR_UNLOADING = 2,
    MONITOR_GC = 0x80,
    HIGH_MONITOR_EVENT_PIPE = 0x80,
    CALLBACK_SLOTS = 98,
};

#define CANCEL_ACTIVATION UINT32_C(0x80131375)

static struct runtime *runtime;
static int log_fd = -1;

static hresult ignore(void)
{
    return RESULT_OK;
}

static hresult query(void *self, const void *id, void **object)
{
    (void)id;
    *object = self;
    return RESULT_OK;
}

static hresult load_as_notification_only(void *self, int32_t *answer)
{
    (void)self;
    *answer = !getenv("CORECLR_ENABLE_PROFILING");
    return RESULT_OK;
}

static hresult initialize(void *self, void *unknown)
{
    const char *log = getenv("PROFILER_LOG");

    (void)self;
    if (!log || has_failed(runtime_acquire(unknown, &runtime)))
        return CANCEL_ACTIVATION;
    log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    return METHOD(runtime, SET_EVENT_MASK_2, uint32_t,
                  uint32_t)(runtime, MONITOR_GC | MONITOR_SUSPENDS, HIGH_MONITOR_EVENT_PIPE);
}

static hresult suspend_started(void *self, uint32_t reason)
{
    int64_t end = clock_monotonic() + 20 * MILLISECOND;

    (void)self;
    while (reason == SUSPEND_FOR_UNLOADING && clock_monotonic() < end)
        continue;
    return RESULT_OK;
}

static hresult event_delivered(void)
{
    return log_fd < 0 || write(log_fd, "e", 1) == 1 ? RESULT_OK : RESULT_FALSE;
}

static hresult collection_finished(void)
{
    struct stat log;

    if (write(log_fd, "c", 1) == 1 && fstat(log_fd, &log) == 0 && log.st_nlink == 0)
        return runtime_request_detach(runtime);
    return RESULT_OK;
}

static hresult initialize_for_attach(void *self, void *unknown)
{
    const struct session_provider walk = {u"" CLR_RUNTIME, KEYWORDS_HEAP_WALK, LEVEL_VERBOSE};
    uint64_t session;

    (void)self;
    return runtime_acquire(unknown, &runtime)
               ?: runtime_start_session(runtime, &walk, &session)
               ?: runtime_stop_session(runtime, session)
               ?: CANCEL_ACTIVATION;
}

static com_method *const callbacks[CALLBACK_SLOTS] = {
    [0] = (com_method *)query,
    [1 ... 2] = (com_method *)ignore,
    [3] = (com_method *)initialize,
    [4 ... 41] = (com_method *)ignore,
    [42] = (com_method *)suspend_started,
    [43 ... 74] = (com_method *)ignore,
    [75] = (com_method *)collection_finished,
    [76 ... 79] = (com_method *)ignore,
    [80] = (com_method *)initialize_for_attach,
    [81 ... 94] = (com_method *)ignore,
    [95] = (com_method *)event_delivered,
    [96] = (com_method *)ignore,
    [97] = (com_method *)load_as_notification_only,
};

static hresult create_instance(void *self, void *outer, const void *id, void **object)
{
    static com_method *const *profiler = callbacks;

    (void)self;
    (void)outer;
    return query(&profiler, id, object);
}

hresult DllGetClassObject(const void *class_id, const void *id, void **object);

hresult DllGetClassObject(const void *class_id, const void *id, void **object)
{
    static com_method *const methods[] = {(com_method *)query, (com_method *)ignore,
                                          (com_method *)ignore, (com_method *)create_instance};
    static com_method *const *factory = methods;

    (void)class_id;
    return query(&factory, id, object);
}
