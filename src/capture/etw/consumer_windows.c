#include "capture/etw/consumer_windows.h"

#include "formats/etl/system_events.h"

static const struct guid loss_notice = GUID_OF(0x6a399ae0, 0x4bc6, 0x4de9, 0x870b, 0x3657f8947e7e);

static struct etl_descriptor describe(const EVENT_HEADER *header)
{
    const EVENT_DESCRIPTOR *event = &header->EventDescriptor;
    struct etl_descriptor descriptor = {
        .provider = *(const struct guid *)&header->ProviderId,
        .keywords = event->Keyword,
        .id = event->Id,
        .kind = RECORD_MODERN,
        .version = event->Version,
        .level = event->Level,
        .opcode = event->Opcode,
        .pointer_size = header->Flags & EVENT_HEADER_FLAG_32_BIT_HEADER ? 4 : 8,
    };
    int group = kernel_group_of(&descriptor.provider);

    if (group >= 0) {
        descriptor.kind = RECORD_KERNEL;
        descriptor.id = KERNEL_ID(group, event->Opcode);
        descriptor.provider = (struct guid){0};
    } else if (header->Flags & EVENT_HEADER_FLAG_TRACE_MESSAGE) {
        descriptor.kind = RECORD_MESSAGE;
    } else if (header->Flags & EVENT_HEADER_FLAG_CLASSIC_HEADER) {
        descriptor.kind = RECORD_CLASSIC;
        descriptor.id = event->Opcode;
    } else if (header->Flags & EVENT_HEADER_FLAG_STRING_ONLY) {
        descriptor.kind = RECORD_STRING;
    }
    return descriptor;
}

static void WINAPI on_record(EVENT_RECORD *received)
{
    struct etw_consumer *consumer = received->UserContext;
    const EVENT_HEADER *header = &received->EventHeader;
    static const struct guid none;
    const struct guid *activity = (const void *)&header->ActivityId;
    struct etl_record record = {
        .descriptor = describe(header),
        .ticks = header->TimeStamp.QuadPart,
        .pid = header->ProcessId,
        .tid = header->ThreadId,
        .activity = guid_equals(activity, &none) ? NULL : activity,
        .payload = cursor_over(received->UserData, received->UserDataLength),
    };

    if (guid_equals(&record.descriptor.provider, &loss_notice)) {
        consumer->loss_notices++;
        return;
    }
    /* The session's header need not bear a time of its clock, and tells nothing new. */
    if (record.descriptor.kind == RECORD_KERNEL && record.descriptor.id == SESSION_HEADER_ID)
        return;
    for (unsigned i = 0; i < received->ExtendedDataCount; i++) {
        const EVENT_HEADER_EXTENDED_DATA_ITEM *item = &received->ExtendedData[i];
        etl_record_extend(&record, item->ExtType,
                          cursor_over((const void *)(uintptr_t)item->DataPtr, item->DataSize));
    }
    etw_inbox_put(consumer->inbox, &record,
                  header->Flags & EVENT_HEADER_FLAG_PROCESSOR_INDEX
                      ? received->BufferContext.ProcessorIndex
                      : received->BufferContext.ProcessorNumber);
}

/* The kernel's stacks name their events by raw times. */
ULONG etw_consumer_open(struct etw_consumer *consumer, WCHAR *session_name)
{
    EVENT_TRACE_LOGFILEW log = {
        .LoggerName = session_name,
        .ProcessTraceMode = PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD |
                            PROCESS_TRACE_MODE_RAW_TIMESTAMP,
        .EventRecordCallback = on_record,
        .Context = consumer,
    };

    consumer->handle = OpenTraceW(&log);
    return consumer->handle == INVALID_PROCESSTRACE_HANDLE ? GetLastError() : ERROR_SUCCESS;
}

ULONG etw_consumer_run(struct etw_consumer *consumer)
{
    ULONG status = ProcessTrace(&consumer->handle, 1, NULL, NULL);

    CloseTrace(consumer->handle);
    return status == ERROR_WMI_INSTANCE_NOT_FOUND ? ERROR_SUCCESS : status; /* stopped already */
}
