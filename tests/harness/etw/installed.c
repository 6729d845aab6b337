/* A native provider whose manifest is installed. Once enabled, it writes Greeting, with Answer 42.
 */
#include "stand_in.h"

#include <tdh.h>

#define NAME L"Stand-In-Installed"

static const GUID id = {0x11223344, 0x5566, 0x7788, "\x99\xaa\xbb\xcc\xdd\xee\xff\x00"};
static const EVENT_DESCRIPTOR greeting = {.Id = 7, .Level = 4};
static REGHANDLE handle;

static void WINAPI on_enabling(const GUID *source, ULONG is_enabled, UCHAR level, ULONGLONG any,
                               ULONGLONG all, EVENT_FILTER_DESCRIPTOR *filter, void *context)
{
    const uint32_t answer = 42;

    if (is_enabled)
        event_write(handle, &greeting, 1,
                    &(EVENT_DATA_DESCRIPTOR){(uintptr_t)&answer, sizeof(answer)});
}

void installed_register(void)
{
    event_register(&id, on_enabling, NULL, &handle);
}

static ULONG give(const void *answer, ULONG size, void *out, ULONG *room)
{
    bool fits = out && *room >= size;

    *room = size;
    if (fits)
        memcpy(out, answer, size);
    return fits ? ERROR_SUCCESS : ERROR_INSUFFICIENT_BUFFER;
}

static ULONG WINAPI list_providers(void *out, ULONG *room)
{
    struct list {
        PROVIDER_ENUMERATION_INFO head;
        WCHAR name[32];
    } list = {{1, 0, {{id, 0, offsetof(struct list, name)}}}, NAME};

    return give(&list, sizeof(list), out, room);
}

static ULONG WINAPI describe_event(GUID *provider, EVENT_DESCRIPTOR *event, void *out, ULONG *room)
{
    struct description {
        TRACE_EVENT_INFO head;
        WCHAR provider[32], task[16], field[16];
    } description = {{id, .EventDescriptor = greeting}, NAME, L"Greeting", L"Answer"};
    EVENT_PROPERTY_INFO *field = description.head.EventPropertyInfoArray;

    if (!IsEqualGUID(provider, &id) || event->Id != greeting.Id)
        return ERROR_NOT_FOUND;
    description.head.ProviderNameOffset = offsetof(struct description, provider);
    description.head.TaskNameOffset = offsetof(struct description, task);
    description.head.PropertyCount = description.head.TopLevelPropertyCount = 1;
    field->NameOffset = offsetof(struct description, field);
    field->nonStructType.InType = 8; /* UInt32 */
    field->count = 1;
    field->length = sizeof(uint32_t);
    return give(&description, sizeof(description), out, room);
}

const struct substitute installed_calls[] = {{"TdhEnumerateProviders", list_providers},
                                             {"TdhGetManifestEventInformation", describe_event},
                                             {0}};
