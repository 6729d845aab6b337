/*
 * Starting, enabling and stopping. The fault "denied" takes the caller's rights away, and with
 * "closed-console" that happens at its first flush. With "unregistered", an enabled provider cannot
 * be changed.
 */
#include "stand_in.h"

#define FILTER_OF_PIDS 0x80000004
#define FILE_MODES                                                                                 \
    (EVENT_TRACE_FILE_MODE_SEQUENTIAL | EVENT_TRACE_FILE_MODE_CIRCULAR | EVENT_TRACE_BUFFERING_MODE)

static struct session *session_of(TRACEHANDLE handle)
{
    for (size_t i = 0; handle && i < COUNT(machine->sessions); i++) {
        if (machine->sessions[i].id == handle)
            return &machine->sessions[i];
    }
    return NULL;
}

static ULONG check_room(const EVENT_TRACE_PROPERTIES *properties, const WCHAR *name)
{
    REQUIRE(properties->LoggerNameOffset >= sizeof(*properties));
    REQUIRE(properties->LoggerNameOffset + 2 * (wcslen(name) + 1) <= properties->Wnode.BufferSize);
    REQUIRE(properties->LogFileNameOffset < properties->Wnode.BufferSize);
    return ERROR_SUCCESS;
}

static void report(const struct session *session, EVENT_TRACE_PROPERTIES *properties)
{
    const size_t first = offsetof(EVENT_TRACE_PROPERTIES, BufferSize);

    memcpy((BYTE *)properties + first, (const BYTE *)&session->properties + first,
           offsetof(EVENT_TRACE_PROPERTIES, LogFileNameOffset) - first);
    properties->Wnode.HistoricalContext = session->id;
    wcscpy((WCHAR *)((BYTE *)properties + properties->LoggerNameOffset), session->name);
}

static bool may_profile(void)
{
    PRIVILEGE_SET wanted = {1, PRIVILEGE_SET_ALL_NECESSARY};
    BOOL has_it = FALSE;
    HANDLE token;

    LookupPrivilegeValueW(NULL, L"SeSystemProfilePrivilege", &wanted.Privilege[0].Luid);
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
    PrivilegeCheck(token, &wanted, &has_it);
    return has_it;
}

static ULONG check_properties(const EVENT_TRACE_PROPERTIES *properties)
{
    ULONG mode = properties->LogFileMode;

    REQUIRE(properties->Wnode.Flags & WNODE_FLAG_TRACED_GUID);
    REQUIRE(properties->Wnode.ClientContext == 1);
    REQUIRE(IsEqualGUID(&properties->Wnode.Guid, &(GUID){0}));
    REQUIRE((mode & EVENT_TRACE_REAL_TIME_MODE) && !(mode & FILE_MODES));
    REQUIRE(properties->LogFileNameOffset == 0);
    REQUIRE(properties->BufferSize > 64 && properties->BufferSize <= 1024);
    REQUIRE(properties->MinimumBuffers <= properties->MaximumBuffers);
    REQUIRE(!properties->EnableFlags == !(mode & EVENT_TRACE_SYSTEM_LOGGER_MODE));
    REQUIRE(!(properties->EnableFlags & EVENT_TRACE_FLAG_PROFILE) || may_profile());
    return ERROR_SUCCESS;
}

static ULONG WINAPI start_trace(TRACEHANDLE *handle, const WCHAR *name,
                                EVENT_TRACE_PROPERTIES *properties)
{
    struct session *session = machine->sessions;
    ULONG status = check_room(properties, name) ?: check_properties(properties);

    if (status || has_fault("denied"))
        return status ?: ERROR_ACCESS_DENIED;
    if (session_named(name))
        return ERROR_ALREADY_EXISTS;
    lock();
    while (session->id)
        session++;
    *session = (struct session){++machine->changes, .properties = *properties};
    session->properties.NumberOfBuffers = max(properties->MinimumBuffers, 2);
    wcscpy(session->name, name);
    unlock();
    report(session, properties);
    *handle = session->id;
    note("start %ls %lu %lu", name, properties->BufferSize * properties->MaximumBuffers / 1024,
         properties->EnableFlags);
    return ERROR_SUCCESS;
}

/* As Windows tells a program of it. */
static void close_console(void)
{
    static bool is_closed;
    void *routine = GetProcAddress(GetModuleHandleW(L"kernelbase"), "CtrlRoutine");

    if (!is_closed)
        is_closed = CreateThread(NULL, 0, routine, (void *)CTRL_CLOSE_EVENT, 0, NULL);
}

static ULONG WINAPI control_trace(TRACEHANDLE handle, const WCHAR *name,
                                  EVENT_TRACE_PROPERTIES *properties, ULONG code)
{
    struct session *session = name ? session_named(name) : session_of(handle);

    REQUIRE(name || handle);
    REQUIRE(code == EVENT_TRACE_CONTROL_QUERY || code == EVENT_TRACE_CONTROL_FLUSH ||
            code == EVENT_TRACE_CONTROL_STOP);
    if (!session)
        return ERROR_WMI_INSTANCE_NOT_FOUND;
    REQUIRE(check_room(properties, session->name) == ERROR_SUCCESS);
    lock();
    report(session, properties);
    session->flushes += code == EVENT_TRACE_CONTROL_FLUSH;
    if (code == EVENT_TRACE_CONTROL_STOP) {
        note("stop %ls", session->name);
        session->id = 0;
        machine->changes++;
    }
    unlock();
    if (code == EVENT_TRACE_CONTROL_FLUSH && has_fault("closed-console"))
        close_console();
    return ERROR_SUCCESS;
}

static ULONG WINAPI query_all_traces(EVENT_TRACE_PROPERTIES **places, ULONG room, ULONG *count)
{
    REQUIRE(room > 0 && room <= 64);
    *count = 0;
    for (size_t i = 0; i < COUNT(machine->sessions); i++) {
        const struct session *session = &machine->sessions[i];
        if (!session->id)
            continue;
        REQUIRE(check_room(places[*count], session->name) == ERROR_SUCCESS);
        report(session, places[(*count)++]);
    }
    return ERROR_SUCCESS;
}

static ULONG WINAPI set_information(TRACEHANDLE handle, TRACE_INFO_CLASS kind, void *events,
                                    ULONG size)
{
    struct session *session = session_of(handle);

    REQUIRE(session && session->properties.EnableFlags && kind == TraceStackTracingInfo);
    REQUIRE(size % sizeof(CLASSIC_EVENT_ID) == 0 && size <= sizeof(session->stack_events));
    memcpy(session->stack_events, events, size);
    return ERROR_SUCCESS;
}

static ULONG read_filters(const ENABLE_TRACE_PARAMETERS *parameters, struct enabling *enabling)
{
    REQUIRE(parameters && parameters->Version == ENABLE_TRACE_PARAMETERS_VERSION_2);
    REQUIRE(parameters->ControlFlags == 0);
    for (ULONG i = 0; i < parameters->FilterDescCount; i++) {
        const EVENT_FILTER_DESCRIPTOR *filter = &parameters->EnableFilterDesc[i];
        if (filter->Type == FILTER_OF_PIDS) {
            REQUIRE(filter->Size % sizeof(DWORD) == 0 && filter->Size <= sizeof(enabling->pids));
            memcpy(enabling->pids, (void *)filter->Ptr, filter->Size);
            continue;
        }
        REQUIRE(i == 0 && filter->Type == 0);
        REQUIRE(filter->Size > 0 && filter->Size <= sizeof(enabling->arguments));
        memcpy(enabling->arguments, (void *)filter->Ptr, enabling->arguments_size = filter->Size);
    }
    /* Windows allows that, but it would reach every process of the machine. */
    REQUIRE(enabling->pids[0] != 0);
    enabling->has_stacks = parameters->EnableProperty & EVENT_ENABLE_PROPERTY_STACK_TRACE;
    return ERROR_SUCCESS;
}

static bool is_running(DWORD pid)
{
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, pid);
    bool runs = process && WaitForSingleObject(process, 0) == WAIT_TIMEOUT;

    CloseHandle(process);
    return runs;
}

static ULONG await_callbacks(ULONG change, ULONG timeout)
{
    ULONGLONG deadline = GetTickCount64() + timeout;

    for (size_t i = 0; timeout && i < COUNT(machine->processes); i++) {
        volatile struct provider_process *process = &machine->processes[i];
        while (process->pid && process->heeded < change && is_running(process->pid)) {
            if (GetTickCount64() > deadline)
                return ERROR_TIMEOUT;
            Sleep(POLL_MILLISECONDS);
        }
    }
    return ERROR_SUCCESS;
}

static ULONG WINAPI enable_trace(TRACEHANDLE handle, const GUID *provider, ULONG code, UCHAR level,
                                 ULONGLONG any, ULONGLONG all, ULONG timeout,
                                 ENABLE_TRACE_PARAMETERS *parameters)
{
    struct enabling wanted = {*provider, .level = level, .keywords = any ?: UINT64_MAX};
    struct session *session = session_of(handle);

    if (!session)
        return ERROR_INVALID_HANDLE;
    REQUIRE(code <= EVENT_CONTROL_CODE_ENABLE_PROVIDER && all == 0);
    /* Until a consumer comes, Windows keeps only so many events. */
    REQUIRE(session->has_consumer);
    REQUIRE(read_filters(parameters, &wanted) == ERROR_SUCCESS);
    struct enabling *place = session->enablings;
    while (place->change && !IsEqualGUID(&place->provider, provider))
        place++;
    if (code == EVENT_CONTROL_CODE_DISABLE_PROVIDER)
        wanted = (struct enabling){*provider};
    else if (place->pids[0] && has_fault("unregistered"))
        return ERROR_INVALID_FUNCTION;
    else
        note("enable %08lx %u 0x%llx %lu", provider->Data1, level, any, wanted.pids[0]);
    lock();
    wanted.change = ++machine->changes;
    *place = wanted;
    unlock();
    return await_callbacks(wanted.change, timeout);
}

const struct substitute controller_calls[] = {
    {"StartTraceW", start_trace},          {"ControlTraceW", control_trace},
    {"QueryAllTracesW", query_all_traces}, {"TraceSetInformation", set_information},
    {"EnableTraceEx2", enable_trace},      {0},
};
