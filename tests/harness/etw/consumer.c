/*
 * Delivers a session's records when its timer or a flush says so, one processor's after the
 * other's. The faults "lost-buffer" and "lost-event" drop one early record, and count it as that.
 * With "no-timer", only a flush delivers.
 */
#include "stand_in.h"

enum {
    DROPPED_RECORD = 3,
    OPCODE_LOST_BUFFER = 33
};

static const GUID loss_notice = {
    0x6a399ae0, 0x4bc6, 0x4de9, {0x87, 0x0b, 0x36, 0x57, 0xf8, 0x94, 0x7e, 0x7e}};

static EVENT_TRACE_LOGFILEW consumer;
static struct session *session;
static ULONG session_id;

static TRACEHANDLE WINAPI open_trace(EVENT_TRACE_LOGFILEW *log)
{
    const ULONG mode = PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD |
                       PROCESS_TRACE_MODE_RAW_TIMESTAMP;

    if (log->LogFileName || !log->LoggerName || log->ProcessTraceMode != mode ||
        !log->EventRecordCallback || !(session = session_named(log->LoggerName))) {
        SetLastError(violation("OpenTraceW names a running session, and takes its raw records"));
        return INVALID_PROCESSTRACE_HANDLE;
    }
    consumer = *log;
    session_id = session->id;
    session->has_consumer = true;
    note("open %ls", log->LoggerName);
    return (TRACEHANDLE)&consumer;
}

static bool is_dropped(void)
{
    static ULONG count;

    if (++count != DROPPED_RECORD)
        return false;
    session->properties.EventsLost += has_fault("lost-event");
    session->properties.RealTimeBuffersLost += has_fault("lost-buffer");
    if (has_fault("lost-buffer"))
        consumer.EventRecordCallback(&(EVENT_RECORD){
            {.ProviderId = loss_notice, .EventDescriptor.Opcode = OPCODE_LOST_BUFFER},
            .UserContext = consumer.Context});
    return has_fault("lost-event") || has_fault("lost-buffer");
}

/* Returns what follows it. The bytes are spoilt afterwards, since Windows uses them again. */
static BYTE *deliver(BYTE *bytes, int wanted_cpu)
{
    struct stored_record stored;
    EVENT_HEADER_EXTENDED_DATA_ITEM items[COUNT(stored.parts)];

    memcpy(&stored, bytes, sizeof(stored));
    EVENT_RECORD record = {
        .EventHeader = stored.header,
        .BufferContext.ProcessorNumber = (UCHAR)stored.cpu,
        .ExtendedDataCount = (USHORT)(stored.part_count - 1),
        .UserDataLength = stored.parts[0].size,
        .ExtendedData = items + 1,
        .UserData = bytes += sizeof(stored),
        .UserContext = consumer.Context,
    };
    for (ULONG i = 0; i < stored.part_count; bytes += stored.parts[i++].size)
        items[i] = (EVENT_HEADER_EXTENDED_DATA_ITEM){.ExtType = stored.parts[i].type,
                                                     .DataSize = stored.parts[i].size,
                                                     .DataPtr = (uintptr_t)bytes};
    if ((wanted_cpu < 0 || stored.cpu == (ULONG)wanted_cpu) && !is_dropped()) {
        consumer.EventRecordCallback(&record);
        memset(record.UserData, 0xdd, (size_t)(bytes - (BYTE *)record.UserData));
    }
    return bytes;
}

static void flush(HANDLE file, bool has_one_stream)
{
    lock();
    DWORD size = GetFileSize(file, NULL) - SetFilePointer(file, 0, NULL, FILE_CURRENT);
    unlock();

    BYTE *bytes = malloc(size);
    ReadFile(file, bytes, size, &size, NULL);
    for (int cpu = 1; cpu >= has_one_stream; cpu--) {
        for (BYTE *at = bytes; at < bytes + size;)
            at = deliver(at, has_one_stream ? -1 : cpu);
    }
    free(bytes);
}

static ULONG WINAPI process_trace(TRACEHANDLE *handles, ULONG count, FILETIME *from, FILETIME *to)
{
    REQUIRE(count == 1 && *handles == (TRACEHANDLE)&consumer && !from && !to);

    const volatile struct session *shared = session;
    const EVENT_TRACE_PROPERTIES properties = session->properties;
    HANDLE file = open_records(session_id);
    ULONG flushes = 0;

    for (bool is_last = false; !is_last;) {
        ULONGLONG due = GetTickCount64() + 1000 * max(properties.FlushTimer, 1);
        if (has_fault("no-timer"))
            due = UINT64_MAX;
        while (shared->id == session_id && shared->flushes == flushes && GetTickCount64() < due)
            Sleep(POLL_MILLISECONDS);
        is_last = shared->id != session_id;
        flushes = shared->flushes;
        flush(file, properties.LogFileMode & EVENT_TRACE_NO_PER_PROCESSOR_BUFFERING);
    }
    return ERROR_SUCCESS;
}

static ULONG WINAPI close_trace(TRACEHANDLE handle)
{
    REQUIRE(handle == (TRACEHANDLE)&consumer);
    return ERROR_SUCCESS;
}

const struct substitute consumer_calls[] = {
    {"OpenTraceW", open_trace}, {"ProcessTrace", process_trace}, {"CloseTrace", close_trace}, {0}};
