#include "clr/os_events.h"

#include "clr/events/table.h"

#define NUMBER(name) FIELD(FIELD_VARUINT, name)
#define SWITCH(name) FIELD(FIELD_BOOL8, name)
#define SIZED_TEXT(name) FIELD(FIELD_CHAR8, name, .repeat = REPEAT_COUNTED)

static const struct enumerator accesses[] = {
    {ACCESS_UNKNOWN, "Unknown"},
    {ACCESS_READ, "Read"},
    {ACCESS_WRITE, "Write"},
    {ACCESS_READ_WRITE, "ReadWrite"},
};

static const struct field cpu_sample[] = {NUMBER("Value"), NUMBER("IntervalNs"),
                                          SWITCH("UserOnly")};
static const struct field context_switch[] = {NUMBER("Value"), SWITCH("Preempted")};
static const struct field process_create[] = {NUMBER("NamespaceId"), SIZED_TEXT("Name"),
                                              SIZED_TEXT("NamespaceName"), NUMBER("ParentID")};
static const struct field name_only[] = {SIZED_TEXT("Name")};
static const struct field file_open[] = {SIZED_TEXT("Path"), U8("Access", NAMED(accesses)),
                                         I64("Result"), SIZED_TEXT("Error"), U64("DurationNs")};

static const struct event_type os_types[OS_EVENT_COUNT] = {
    [OS_CPU_SAMPLE] = {0, OS_SAMPLES, "cpu", 1, .layout = FIELDS(cpu_sample)},
    [OS_SWITCH] = {0, OS_SAMPLES, "cswitch", 2, .layout = FIELDS(context_switch)},
    [OS_PROCESS_CREATE] = {0, OS_SYSTEM, "ProcessCreate", 1, .layout = FIELDS(process_create)},
    [OS_PROCESS_EXIT] = {0, OS_SYSTEM, "ProcessExit", 2},
    [OS_PROCESS_EXEC] = {0, OS_PROVIDER, "ProcessExec", 1, .layout = FIELDS(name_only)},
    [OS_THREAD_CREATE] = {0, OS_PROVIDER, "ThreadCreate", 2},
    [OS_THREAD_EXIT] = {0, OS_PROVIDER, "ThreadExit", 3},
    [OS_THREAD_NAME] = {0, OS_PROVIDER, "ThreadName", 4, .layout = FIELDS(name_only)},
    [OS_FILE_OPEN] = {0, OS_PROVIDER, "FileOpen", 5, .layout = FIELDS(file_open)},
};

struct error *os_events_add(struct catalog *catalog, const struct event_type *types[OS_EVENT_COUNT])
{
    for (size_t i = 0; i < OS_EVENT_COUNT; i++) {
        struct event_type type = os_types[i];
        type.level = LEVEL_INFORMATIONAL;
        TRY(catalog_add_type(catalog, &type, &types[i]));
    }
    return NULL;
}

static struct error *on_process(void *context, const struct event *event,
                                const struct value *fields)
{
    struct catalog *catalog = context;
    struct process_identity *process = &catalog->processes.items[event->process];
    const char *name = value_as_text(&fields[0]);

    if (!process->name && *name)
        TRY_ALLOC(process->name = arena_string(&catalog->arena, name));
    return NULL;
}

struct error *os_learn_process_names(struct catalog *catalog, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OS_SYSTEM, "ExistingProcess", on_process, {"Name"}},
        {OS_SYSTEM, "ProcessCreate", on_process, {"Name"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, catalog);
}

void os_append_name(struct buffer *payload, const char *name)
{
    size_t size = strnlen(name, UINT16_MAX);

    buffer_u16(payload, (uint16_t)size);
    buffer_append(payload, name, size);
}

void os_append_cpu_sample(struct buffer *payload, int64_t interval, bool is_user_only)
{
    buffer_varuint(payload, 1);
    buffer_varuint(payload, (uint64_t)interval);
    buffer_u8(payload, is_user_only);
}

void os_append_switch(struct buffer *payload, int64_t time_off_cpu, bool was_preempted)
{
    buffer_varuint(payload, (uint64_t)time_off_cpu);
    buffer_u8(payload, was_preempted);
}

void os_append_process_create(struct buffer *payload, uint32_t pid, const char *name,
                              uint32_t parent)
{
    buffer_varuint(payload, pid);
    os_append_name(payload, name);
    os_append_name(payload, "");
    buffer_varuint(payload, parent);
}

void os_append_file_open(struct buffer *payload, const struct file_open *open)
{
    os_append_name(payload, open->path);
    buffer_u8(payload, open->access);
    buffer_u64(payload, (uint64_t)open->result);
    os_append_name(payload, open->error);
    buffer_u64(payload, (uint64_t)open->duration);
}
