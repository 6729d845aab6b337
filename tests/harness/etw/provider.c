/* Registering, being told of sessions, and writing events. */
#include "stand_in.h"

enum {
    LARGEST_PAYLOAD = UINT16_MAX - sizeof(EVENT_HEADER),
    DEEPEST_STACK = 192,
    MANIFEST_EVENT = 0xfffe,
    DATA_IS_SCHEMA = 1, /* in the lowest byte of a descriptor's Reserved */
    DATA_IS_TRAITS = 2,
    EXTENSION_SCHEMA = 11,
    EXTENSION_TRAITS = 12,
};

struct registration {
    GUID id;
    PENABLECALLBACK callback;
    void *context;
    volatile bool is_registered;
    volatile ULONGLONG told; /* the sum of the changes that enable it; 0 if none does */
};

static struct registration registrations[256];
static volatile LONG registration_count;
static __thread GUID thread_activity;

/*
 * The callback gets what all sessions ask for together, and the arguments of the latest; but none
 * of a session that was there before it.
 */
static void tell(struct registration *registration, bool is_new)
{
    struct enabling all = {0};
    ULONGLONG sum = 0;

    lock();
    for (size_t i = 0; i < COUNT(machine->sessions); i++) {
        const struct enabling *one = enabling_here(&machine->sessions[i], &registration->id);
        if (!one)
            continue;
        ULONGLONG keywords = all.keywords | one->keywords;
        UCHAR level = max(all.level, one->level);
        all = one->change > all.change ? *one : all;
        all.keywords = keywords;
        all.level = level;
        sum += one->change;
    }
    bool is_news = registration->told != sum;
    registration->told = sum;
    unlock();

    EVENT_FILTER_DESCRIPTOR arguments = {(uintptr_t)all.arguments, all.arguments_size};
    if (is_news && registration->callback)
        registration->callback(&(GUID){0}, sum != 0, all.level, all.keywords, 0,
                               arguments.Size && !is_new ? &arguments : NULL,
                               registration->context);
}

static DWORD WINAPI heed_changes(void *place)
{
    volatile struct provider_process *process = place;

    for (;; Sleep(POLL_MILLISECONDS)) {
        ULONG change = *(volatile ULONG *)&machine->changes;
        if (change == process->heeded)
            continue;
        for (size_t i = 0; i < COUNT(machine->sessions); i++)
            kernel_describe_process(&machine->sessions[i]);
        for (LONG i = 0; i < registration_count; i++) {
            if (registrations[i].is_registered)
                tell(&registrations[i], false);
        }
        process->heeded = change;
    }
    return 0;
}

static void join_machine(void)
{
    struct provider_process *process = machine->processes;

    lock();
    while (process->pid)
        process++;
    process->pid = GetCurrentProcessId();
    unlock();
    CreateThread(NULL, 0, heed_changes, process, 0, NULL);
    installed_register();
}

ULONG WINAPI event_register(const GUID *id, PENABLECALLBACK callback, void *context,
                            REGHANDLE *handle)
{
    LONG count = InterlockedIncrement(&registration_count);
    struct registration *registration = &registrations[count - 1];

    *registration = (struct registration){*id, callback, context};
    *handle = (REGHANDLE)registration;
    registration->is_registered = true;
    if (count == 1)
        join_machine();
    tell(registration, true);
    return ERROR_SUCCESS;
}

static ULONG WINAPI event_unregister(REGHANDLE handle)
{
    if (handle)
        ((struct registration *)handle)->is_registered = false;
    return ERROR_SUCCESS;
}

static ULONG WINAPI set_information(void)
{
    return ERROR_SUCCESS;
}

static ULONG WINAPI control_activity(ULONG code, GUID *activity)
{
    GUID given = *activity;

    if (code != EVENT_ACTIVITY_CTRL_SET_ID)
        *activity = thread_activity;
    if (code == EVENT_ACTIVITY_CTRL_SET_ID || code == EVENT_ACTIVITY_CTRL_GET_SET_ID)
        thread_activity = given;
    return ERROR_SUCCESS;
}

static bool lets_through(const struct enabling *enabling, const EVENT_DESCRIPTOR *event)
{
    return enabling && event->Level <= enabling->level &&
           (event->Keyword == 0 || (event->Keyword & enabling->keywords));
}

static void store_everywhere(const struct record *plain)
{
    const EVENT_HEADER *header = &plain->stored.header;
    void *stack[1 + DEEPEST_STACK] = {0}; /* an id comes before the frames */

    for (size_t i = 0; i < COUNT(machine->sessions); i++) {
        struct session *session = &machine->sessions[i];
        const struct enabling *enabling = enabling_here(session, &header->ProviderId);
        struct record record = *plain;
        size_t depth = 0;
        if (!lets_through(enabling, &header->EventDescriptor))
            continue;
        if (enabling->has_stacks && header->EventDescriptor.Id != MANIFEST_EVENT) {
            depth = RtlCaptureStackBackTrace(0, DEEPEST_STACK, stack + 1, NULL);
            record_add(&record, EVENT_HEADER_EXT_TYPE_STACK_TRACE64, stack,
                       (1 + depth) * sizeof(*stack));
        }
        lock();
        if (session->id)
            record_store(session, &record);
        if (session->id && depth > 0)
            kernel_observe_thread(session, stack + 1, depth);
        unlock();
    }
}

static ULONG WINAPI write_transfer(REGHANDLE handle, const EVENT_DESCRIPTOR *event,
                                   const GUID *activity, const GUID *related, ULONG count,
                                   EVENT_DATA_DESCRIPTOR *data)
{
    static __thread BYTE gathered[DATA_IS_TRAITS + 1][LARGEST_PAYLOAD];
    const struct registration *registration = (void *)handle;
    size_t sizes[COUNT(gathered)] = {0};

    if (!registration || !registration->told)
        return ERROR_SUCCESS;
    for (ULONG i = 0; i < count; i++) {
        unsigned kind = (BYTE)data[i].Reserved % COUNT(gathered);
        if (sizes[kind] + data[i].Size > LARGEST_PAYLOAD)
            return ERROR_ARITHMETIC_OVERFLOW;
        memcpy(gathered[kind] + sizes[kind], (void *)data[i].Ptr, data[i].Size);
        sizes[kind] += data[i].Size;
    }

    struct record record = {{{
        .ThreadId = GetCurrentThreadId(),
        .ProcessId = GetCurrentProcessId(),
        .ProviderId = registration->id,
        .EventDescriptor = *event,
        .ActivityId = activity ? *activity : thread_activity,
    }}};
    record_add(&record, 0, gathered[0], sizes[0]);
    if (related)
        record_add(&record, EVENT_HEADER_EXT_TYPE_RELATED_ACTIVITYID, related, sizeof(*related));
    if (sizes[DATA_IS_SCHEMA]) {
        record_add(&record, EXTENSION_SCHEMA, gathered[DATA_IS_SCHEMA], sizes[DATA_IS_SCHEMA]);
        record_add(&record, EXTENSION_TRAITS, gathered[DATA_IS_TRAITS], sizes[DATA_IS_TRAITS]);
    }
    store_everywhere(&record);
    return ERROR_SUCCESS;
}

ULONG WINAPI event_write(REGHANDLE handle, const EVENT_DESCRIPTOR *event, ULONG count,
                         EVENT_DATA_DESCRIPTOR *data)
{
    return write_transfer(handle, event, NULL, NULL, count, data);
}

/* An EventSource asks this in its callback, to learn which session has come or gone. */
static ULONG WINAPI list_sessions(TRACE_QUERY_INFO_CLASS kind, const GUID *provider,
                                  ULONG provider_size, void *out, ULONG room, ULONG *size)
{
    struct {
        TRACE_GUID_INFO head;
        TRACE_PROVIDER_INSTANCE_INFO instance;
        TRACE_ENABLE_INFO sessions[COUNT(machine->sessions)];
    } answer = {{1}, {.Pid = GetCurrentProcessId()}};

    REQUIRE(kind == TraceGuidQueryInfo && provider_size == sizeof(*provider));
    for (size_t i = 0; i < COUNT(machine->sessions); i++) {
        const struct enabling *enabling = enabling_here(&machine->sessions[i], provider);
        if (enabling)
            answer.sessions[answer.instance.EnableCount++] =
                (TRACE_ENABLE_INFO){1, enabling->level, .LoggerId = (USHORT)machine->sessions[i].id,
                                    .MatchAnyKeyword = enabling->keywords};
    }
    if (room < (*size = sizeof(answer)))
        return ERROR_INSUFFICIENT_BUFFER;
    memcpy(out, &answer, sizeof(answer));
    return ERROR_SUCCESS;
}

const struct substitute provider_calls[] = {
    {"EventRegister", event_register},
    {"EventUnregister", event_unregister},
    {"EventSetInformation", set_information},
    {"EventActivityIdControl", control_activity},
    {"EventWrite", event_write},
    {"EventWriteTransfer", write_transfer},
    {"EnumerateTraceGuidsEx", list_sessions},
    {0},
};
