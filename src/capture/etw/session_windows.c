#include "capture/etw/session.h"

#include <assert.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/windows/own_process.h"
#include "base/wording.h"
#include "capture/etw/consumer_windows.h"
#include "capture/etw/images_windows.h"
#include "formats/etl/system_events.h"

#define NAME_PREFIX "clrlens-"
#define GUARD "--guard-etw"

/* mingw-w64's headers lack the second. EventSource takes the first for its arguments. */
#define FILTER_OF_ARGUMENTS 0
#define FILTER_OF_PIDS 0x80000004

enum {
    LONGEST_NAME = 1024,
    MOST_SESSIONS = 256, /* that Windows can be set to allow */
    USUAL_SESSIONS = 64,
    BUFFER_KB = 256, /* a heap walk's events have nearly 64 KB, and none may span two buffers */
    WINDOWS_TIMEOUT = 1460, /* its ERROR_TIMEOUT, which is a name of ours too */
    CLOCK_IS_PERFORMANCE_COUNTER = 1,
};

struct name {
    WCHAR text[48];
};

struct properties {
    EVENT_TRACE_PROPERTIES trace;
    WCHAR name[LONGEST_NAME + 1];
    WCHAR file[LONGEST_NAME + 1];
};

/* Its threads may be held up by a frozen process, so the last of its users frees it. */
struct trace_session {
    struct etw_session base;
    atomic_int users;
    struct etw_options options;
    struct observer *observer;
    HANDLE sign_of_life;
    HANDLE guard;
    TRACEHANDLE handle; /* 0 if it could not start */
    atomic_bool is_stopped;
    struct etw_losses losses;
    struct etw_consumer consumer;

    VEC(struct etw_request) requests;
    atomic_bool is_requesting; /* while set, that thread owns the members before and after */
    ULONG request_status;
};

static atomic_bool has_own_session;

static struct trace_session *session_of(struct etw_session *base)
{
    return CONTAINER_OF(base, struct trace_session, base);
}

static struct name session_name(DWORD owner)
{
    struct name name;

    swprintf(name.text, ARRAY_SIZE(name.text), L"" NAME_PREFIX "%lu", owner);
    return name;
}

/* An event of this name exists as long as the owner does, whoever has its pid later. */
static struct name sign_of_life_name(DWORD owner)
{
    struct name name;

    swprintf(name.text, ARRAY_SIZE(name.text), L"Global\\" NAME_PREFIX "etw-%lu", owner);
    return name;
}

static EVENT_TRACE_PROPERTIES *prepare(struct properties *properties)
{
    *properties = (struct properties){{
        .Wnode = {.BufferSize = sizeof(*properties), .Flags = WNODE_FLAG_TRACED_GUID},
        .LoggerNameOffset = offsetof(struct properties, name),
        .LogFileNameOffset = offsetof(struct properties, file),
    }};
    return &properties->trace;
}

static ULONG control(DWORD owner, ULONG code, struct properties *properties)
{
    return ControlTraceW(0, session_name(owner).text, prepare(properties), code);
}

static struct error *failure(ULONG status, const char *action)
{
    switch (status) {
    case ERROR_SUCCESS:
        return NULL;
    case ERROR_ACCESS_DENIED:
    case ERROR_PRIVILEGE_NOT_HELD:
        return error_hint(error_refused("you lack the rights to %s", action),
                          "Run clrlens as an administrator. For all but the kernel's events it is "
                          "enough to be in the group Performance Log Users.");
    case ERROR_NO_SYSTEM_RESOURCES:
        return error_hint(error_refused("cannot %s: Windows has too many ETW sessions", action),
                          "It allows about 64, and 8 for each provider and for the kernel. 'logman "
                          "query -ets' lists them.");
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return error_hint(error_refused("cannot %s: Windows has no memory for the buffers", action),
                          reword("Lower the buffer size."));
    default:
        return error_windows(status, "cannot %s", action);
    }
}

static struct error *stop_session_of(DWORD owner, struct properties *properties)
{
    ULONG status = control(owner, EVENT_TRACE_CONTROL_STOP, properties);

    if (status == ERROR_WMI_INSTANCE_NOT_FOUND || status == ERROR_ACTIVE_CONNECTIONS)
        return NULL;
    return error_hint(
        failure(status, "stop an ETW session"),
        "It goes on until an administrator runs 'logman stop " NAME_PREFIX "%lu -ets'.", owner);
}

static bool is_alive(DWORD owner)
{
    HANDLE sign = OpenEventW(SYNCHRONIZE, FALSE, sign_of_life_name(owner).text);

    return sign ? CloseHandle(sign) : GetLastError() != ERROR_FILE_NOT_FOUND;
}

static void stop_if_left(struct properties *listed, struct observer *observer)
{
    DWORD owner = wcstoul(listed->name + strlen(NAME_PREFIX), NULL, 10);

    if (wcscmp(listed->name, session_name(owner).text) != 0 || is_alive(owner))
        return;
    struct error *error = stop_session_of(owner, listed);
    if (!error)
        notify(observer, NOTICE_INFO,
               "Stopped the ETW session " NAME_PREFIX "%lu, which an earlier clrlens had left.",
               owner);
    notify_error(observer, error);
}

/* Whatever keeps it from listing them, starting a session meets too, and tells. */
static struct error *stop_leftovers(struct observer *observer)
{
    CLEANUP(free_pointer) struct properties *all = calloc(MOST_SESSIONS, sizeof(*all));
    EVENT_TRACE_PROPERTIES *places[MOST_SESSIONS];
    ULONG count = 0;

    TRY_ALLOC(all);
    for (size_t i = 0; i < MOST_SESSIONS; i++)
        places[i] = prepare(&all[i]);
    /* Windows refuses room for more sessions than it allows. */
    if (QueryAllTracesW(places, USUAL_SESSIONS, &count) == ERROR_MORE_DATA)
        QueryAllTracesW(places, MIN(count, MOST_SESSIONS), &count);
    for (ULONG i = 0; i < MIN(count, MOST_SESSIONS); i++)
        stop_if_left(&all[i], observer);
    return NULL;
}

static struct error *show_sign_of_life(struct trace_session *session)
{
    session->sign_of_life =
        CreateEventW(NULL, TRUE, FALSE, sign_of_life_name(GetCurrentProcessId()).text);
    return session->sign_of_life ? NULL : failure(GetLastError(), "start an ETW session");
}

/* Our handle in it keeps our pid from being given to another. */
static struct error *start_guard(struct trace_session *session)
{
    HANDLE self = GetCurrentProcess();
    char pid[16];

    snprintf(pid, sizeof(pid), "%d", getpid());
    TRY(start_detached_self((const char *[]){"clrlens", GUARD, pid, NULL}, &session->guard));
    DuplicateHandle(self, self, session->guard, &(HANDLE){0}, SYNCHRONIZE, FALSE, 0);
    return NULL;
}

bool etw_guard_if_asked(char **words)
{
    struct properties properties;

    if (!words[0] || strcmp(words[0], GUARD) != 0 || !words[1])
        return false;
    DWORD owner = strtoul(words[1], NULL, 10);
    CLEANUP(close_handle) HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, owner);
    if (WaitForSingleObject(process, INFINITE) == WAIT_OBJECT_0)
        control(owner, EVENT_TRACE_CONTROL_STOP, &properties);
    return true;
}

/* Samples name only a thread, and frames only an address, so both need the first three. */
static ULONG kernel_flags(const struct etw_options *options)
{
    if (!options->cpu && !options->os)
        return 0;
    return EVENT_TRACE_FLAG_PROCESS | EVENT_TRACE_FLAG_THREAD | EVENT_TRACE_FLAG_IMAGE_LOAD |
           EVENT_TRACE_FLAG_NO_SYSCONFIG | (options->cpu ? EVENT_TRACE_FLAG_PROFILE : 0) |
           (options->os ? EVENT_TRACE_FLAG_FILE_IO_INIT | EVENT_TRACE_FLAG_FILE_IO : 0);
}

static struct error *start_trace(struct trace_session *session)
{
    const struct etw_options *options = &session->options;
    struct properties properties;
    EVENT_TRACE_PROPERTIES *trace = prepare(&properties);
    TRACEHANDLE handle;

    trace->Wnode.ClientContext = CLOCK_IS_PERFORMANCE_COUNTER;
    trace->BufferSize = BUFFER_KB;
    trace->MaximumBuffers = (ULONG)MIN(options->buffer_bytes / (BUFFER_KB * KB), ULONG_MAX);
    trace->MinimumBuffers = trace->MaximumBuffers / 4;
    trace->FlushTimer = ETW_FLUSH_INTERVAL / SECOND;
    trace->EnableFlags = kernel_flags(options);
    trace->LogFileNameOffset = 0;
    /* Without the second, an event that another session has no room for is lost to this one too. */
    trace->LogFileMode = EVENT_TRACE_REAL_TIME_MODE | EVENT_TRACE_INDEPENDENT_SESSION_MODE |
                         (trace->EnableFlags ? EVENT_TRACE_SYSTEM_LOGGER_MODE : 0) |
                         (options->has_one_stream ? EVENT_TRACE_NO_PER_PROCESSOR_BUFFERING : 0);
    if (options->cpu)
        enable_privilege(L"SeSystemProfilePrivilege");

    const char *action = trace->EnableFlags ? "trace the kernel" : "start an ETW session";
    TRY(failure(StartTraceW(&handle, session_name(GetCurrentProcessId()).text, trace), action));
    session->handle = handle;
    has_own_session = true;
    return NULL;
}

/* Wine reports success, and does nothing. A real session has buffers. */
static struct error *check_is_real(void)
{
    struct properties properties;

    TRY(failure(control(GetCurrentProcessId(), EVENT_TRACE_CONTROL_QUERY, &properties),
                "query the ETW session"));
    if (properties.trace.NumberOfBuffers > 0)
        return NULL;
    return error_hint(error_refused("this system has no working ETW: it accepted a session, but "
                                    "did not start one"),
                      "Wine does so. ETW needs Windows itself.");
}

static CLASSIC_EVENT_ID kernel_event(unsigned id)
{
    CLASSIC_EVENT_ID event = {.Type = (UCHAR)id};
    struct guid group = kernel_group_guid(id >> 8);

    memcpy(&event.EventGuid, &group, sizeof(group));
    return event;
}

static struct error *prepare_stacks(struct trace_session *session)
{
    const struct etw_options *options = &session->options;
    CLASSIC_EVENT_ID events[] = {kernel_event(SAMPLE_ID), kernel_event(FILE_CREATE_ID)};

    if (kernel_flags(options))
        return failure(
            TraceSetInformation(session->handle, TraceStackTracingInfo, events, sizeof(events)),
            "have the kernel walk stacks");
    for (size_t i = 0; i < options->pid_count; i++)
        etw_list_images(&session->base.inbox, options->pids[i], session->base.clock.start_ticks);
    return NULL;
}

static void release(struct trace_session *session)
{
    if (--session->users > 0)
        return;
    etw_inbox_deinit(&session->base.inbox);
    vec_deinit(&session->requests);
    free(session);
}

static struct error *start_thread(struct trace_session *session, void *(*work)(void *))
{
    pthread_t thread;

    session->users++;
    int errnum = thread_start(&thread, work, session);
    if (errnum) {
        session->users--;
        return error_os(errnum, "cannot start a thread");
    }
    pthread_detach(thread);
    return NULL;
}

static void *consume(void *context)
{
    struct trace_session *session = context;

    etw_inbox_close(&session->base.inbox,
                    failure(etw_consumer_run(&session->consumer), "receive ETW events"));
    release(session);
    return NULL;
}

static struct error *start(struct trace_session *session)
{
    TRY(stop_leftovers(session->observer));
    TRY(show_sign_of_life(session));
    TRY(start_guard(session));
    TRY(start_trace(session));
    TRY(check_is_real());
    TRY(session->options.has_stacks ? prepare_stacks(session) : NULL);
    TRY(failure(etw_consumer_open(&session->consumer, session_name(GetCurrentProcessId()).text),
                "receive ETW events"));
    return start_thread(session, consume);
}

/* A provider sees only the first filter, so the arguments come before the pids. */
static ULONG send_request(const struct trace_session *session, const struct etw_request *request,
                          ULONG code)
{
    const struct etw_options *options = &session->options;
    EVENT_FILTER_DESCRIPTOR filters[] = {
        {(uintptr_t)request->arguments, (ULONG)request->arguments_size, FILTER_OF_ARGUMENTS},
        {(uintptr_t)options->pids, (ULONG)(options->pid_count * sizeof(DWORD)), FILTER_OF_PIDS},
    };
    unsigned unused = request->arguments_size == 0;
    ENABLE_TRACE_PARAMETERS parameters = {
        .Version = ENABLE_TRACE_PARAMETERS_VERSION_2,
        .EnableProperty = request->has_stacks ? EVENT_ENABLE_PROPERTY_STACK_TRACE : 0,
        .EnableFilterDesc = filters + unused,
        .FilterDescCount = ARRAY_SIZE(filters) - unused,
    };
    ULONG timeout = (ULONG)MIN(options->timeout / MILLISECOND + 1, INFINITE);
    GUID provider;

    memcpy(&provider, &request->provider, sizeof(provider));
    return EnableTraceEx2(session->handle, &provider, code, request->level, request->keywords, 0,
                          timeout, &parameters);
}

/* Windows may refuse to change a provider that has not registered yet, as in a new process. */
static ULONG enable(const struct trace_session *session, const struct etw_request *request)
{
    ULONG status = send_request(session, request, EVENT_CONTROL_CODE_ENABLE_PROVIDER);

    if (status != ERROR_INVALID_FUNCTION)
        return status;
    send_request(session, request, EVENT_CONTROL_CODE_DISABLE_PROVIDER);
    return send_request(session, request, EVENT_CONTROL_CODE_ENABLE_PROVIDER);
}

/* Once a session has stopped, Windows gives its handle to the next that anybody starts. */
static void *make_requests(void *context)
{
    struct trace_session *session = context;
    struct properties properties;
    ULONG status = ERROR_SUCCESS;

    vec_for_each (request, &session->requests) {
        if (session->is_stopped ||
            (status && (status != WINDOWS_TIMEOUT || request->needs_answers)))
            break;
        status = enable(session, request) ?: status;
        sleep_for(request->pause);
    }
    if (!session->is_stopped)
        control(GetCurrentProcessId(), EVENT_TRACE_CONTROL_FLUSH, &properties);
    session->request_status = status;
    session->is_requesting = false;
    release(session);
    return NULL;
}

static struct error *request(struct etw_session *base, const struct etw_request *requests,
                             size_t count)
{
    struct trace_session *session = session_of(base);

    assert(!session->is_requesting);
    session->requests.count = 0;
    TRY(vec_append(&session->requests, requests, count));
    session->is_requesting = true;
    return start_thread(session, make_requests);
}

static struct error *outcome(struct etw_session *base)
{
    struct trace_session *session = session_of(base);

    if (session->is_requesting)
        return AGAIN;

    ULONG status = TAKE_AND_RESET(session->request_status, ERROR_SUCCESS);
    if (status != WINDOWS_TIMEOUT)
        return failure(status, "enable an ETW provider");
    return error_hint(error_of_kind(ERROR_TIMEOUT, "a process did not answer ETW within %s",
                                    human_duration(session->options.timeout).text),
                      reword("It may be frozen, held by a debugger, short of memory, or busy with "
                             "another tool's request. Try again, or raise the timeout."));
}

/* A call that has failed leaves the counts at 0. */
static void note_losses(struct trace_session *session, const EVENT_TRACE_PROPERTIES *trace)
{
    uint64_t buffers = (uint64_t)trace->RealTimeBuffersLost + trace->LogBuffersLost;

    session->losses.events = MAX(session->losses.events, trace->EventsLost);
    session->losses.buffers = MAX(session->losses.buffers, buffers);
}

static struct etw_losses count_losses(struct etw_session *base)
{
    struct trace_session *session = session_of(base);
    struct properties properties;

    if (!session->is_stopped) {
        control(GetCurrentProcessId(), EVENT_TRACE_CONTROL_QUERY, &properties);
        note_losses(session, &properties.trace);
    }
    struct etw_losses losses = session->losses;
    if (losses.events + losses.buffers == 0)
        losses.buffers = session->consumer.loss_notices;
    return losses;
}

/* ETW may wait for its last buffers to be received, and meanwhile nobody empties the inbox. */
static struct error *stop(struct etw_session *base)
{
    struct trace_session *session = session_of(base);
    struct properties properties;

    if (!session->handle || atomic_exchange(&session->is_stopped, true))
        return NULL;
    etw_inbox_lift_limit(&base->inbox);
    TRY(stop_session_of(GetCurrentProcessId(), &properties));
    note_losses(session, &properties.trace);
    has_own_session = false;
    return NULL;
}

static void destroy(struct etw_session *base)
{
    struct trace_session *session = session_of(base);

    notify_error(session->observer, stop(base));
    if (session->guard && !has_own_session)
        TerminateProcess(session->guard, EXIT_SUCCESS);
    close_handle(&session->guard);
    close_handle(&session->sign_of_life);
    release(session);
}

struct error *etw_check_system(void)
{
    return NULL;
}

struct error *etw_session_start(const struct etw_options *options, struct observer *observer,
                                struct etw_session **started)
{
    struct trace_session *session;
    LARGE_INTEGER now, frequency;

    if (options->pids[0] == 0)
        return error_refused("ETW needs the pid of the process, which cannot be seen");
    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&now);
    TRY_ALLOC(session = malloc(sizeof(*session)));
    *session = (struct trace_session){
        .base = {request, outcome, count_losses, stop, destroy,
                 .clock = {now.QuadPart, frequency.QuadPart, .pointer_size = sizeof(void *)},
                 .start = clock_monotonic()},
        .users = 1,
        .options = *options,
        .observer = observer,
        .consumer = {&session->base.inbox},
    };
    etw_inbox_init(&session->base.inbox, options->has_one_stream);

    struct error *error = start(session);
    if (error)
        destroy(&session->base);
    else
        *started = &session->base;
    return error;
}

void etw_stop_own_session(void)
{
    struct properties properties;

    if (has_own_session)
        control(GetCurrentProcessId(), EVENT_TRACE_CONTROL_STOP, &properties);
}
