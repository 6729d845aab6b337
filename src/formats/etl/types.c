#include "formats/etl/types.h"

#include "base/limits.h"
#include "clr/describe.h"
#include "formats/etl/tracelogging.h"
#include "formats/layouts.h"

enum {
    RUNTIME_STACK_ID = 82,
    RUNDOWN_STACK_ID = 0,
    PRIVATE_STACK_ID = 151,
    OPCODE_RUNDOWN_START = 3,
    OPCODE_RUNDOWN_END = 4,
};

static const struct field string_fields[] = {{"Message", FIELD_STRING16}};
static const struct field chunk_fields[] = {
    {"Format", FIELD_U8},
    {"MajorVersion", FIELD_U8},
    {"MinorVersion", FIELD_U8},
    {"Magic", FIELD_U8},
    {"TotalChunks", FIELD_U16},
    {"ChunkNumber", FIELD_U16},
    {"Text", FIELD_CHAR8, REPEAT_TO_END},
};

void record_types_deinit(struct record_types *types)
{
    interner_deinit(&types->keys);
    vec_deinit(&types->items);
    buffer_deinit(&types->key);
}

static bool is_runtime_stack(const struct event_type *type)
{
    return (type->id == RUNTIME_STACK_ID && strcmp(type->provider, CLR_RUNTIME) == 0) ||
           (type->id == RUNDOWN_STACK_ID && strcmp(type->provider, CLR_RUNDOWN) == 0) ||
           (type->id == PRIVATE_STACK_ID && strcmp(type->provider, CLR_PRIVATE) == 0);
}

static void describe_built_in(const struct etl_descriptor *descriptor, struct event_type *event,
                              struct record_type *type)
{
    event->provider = clr_provider_with_guid(&descriptor->provider);
    type->is_runtime = event->provider && descriptor->kind == RECORD_MODERN;
    if (type->is_runtime) {
        type->role = is_runtime_stack(event) ? ROLE_RUNTIME_STACK : ROLE_NONE;
        clr_describe(event);
    } else if (descriptor->kind == RECORD_STRING) {
        event->name = "String";
        event->layout = (struct layout){string_fields, ARRAY_SIZE(string_fields)};
    } else if (is_manifest_chunk(descriptor)) {
        event->name = "ManifestData";
        event->layout = (struct layout){chunk_fields, ARRAY_SIZE(chunk_fields)};
    } else {
        describe_system_event(descriptor, event, &type->role);
    }
}

/*
 * An EventSource may log a number wider than its manifest says, which shifts the fields after it.
 * Extra bytes then leave in doubt any field that follows a narrow one.
 */
static bool may_have_shifted(const struct layout *layout)
{
    for (size_t i = 0; i + 1 < layout->count; i++) {
        enum field_type type = layout->fields[i].type;
        if (type != FIELD_I64 && type != FIELD_U64 && type != FIELD_F64 && type != FIELD_GUID &&
            type != FIELD_FILETIME && type != FIELD_STRING16)
            return true;
    }
    return false;
}

static void describe_declared(const struct descriptions *descriptions,
                              const struct etl_descriptor *descriptor, uint32_t embedded,
                              struct event_type *event)
{
    const uint32_t describers[] = {BY_USER, embedded, BY_MERGING};

    for (size_t i = 0; i < ARRAY_SIZE(describers); i++) {
        const struct description *found = descriptions_find(
            descriptions,
            &(struct description_key){descriptor->provider, describers[i], descriptor->id,
                                      descriptor->version, descriptor->kind == RECORD_CLASSIC});
        if (!found)
            continue;
        event->name = found->name;
        event->layout = found->layout;
        event->has_loose_end =
            describers[i] < BY_FIRST_EMBEDDED || !may_have_shifted(&found->layout);
        return;
    }
}

static char *guid_text(struct arena *arena, const uint8_t *guid)
{
    return arena_printf(arena, "%08x-%04x-%04x-%02x%02x-%02x%02x%02x%02x%02x%02x", load_u32(guid),
                        load_u16(guid + 4), load_u16(guid + 6), guid[8], guid[9], guid[10],
                        guid[11], guid[12], guid[13], guid[14], guid[15]);
}

static struct error *name_the_rest(const struct record_types *types,
                                   const struct etl_record *record, struct event_type *event)
{
    const struct guid *guid = &record->descriptor.provider;
    const char *in_traits = tracelogging_provider(record->traits);
    struct arena *arena = &types->catalog->arena;

    if (!event->provider && *in_traits)
        TRY(keep_name(arena, in_traits, &event->provider));
    if (!event->provider)
        TRY_ALLOC(event->provider = descriptions_provider(types->descriptions, guid)
                                        ?: guid_text(arena, guid->bytes));
    return name_if_nameless(arena, event);
}

/* In the kernel's layouts, only 32- and 64-bit numbers and pointers come before an owner. */
static int offset_of(const struct layout *layout, const char *name, int pointer_size)
{
    int offset = 0;

    for (const struct field *field = layout->fields; field < layout->fields + layout->count;
         field++) {
        if (strcmp(field->name, name) == 0)
            return offset;
        offset += field->type == FIELD_POINTER || field->type == FIELD_SIZE ? pointer_size
                  : field->type == FIELD_U64                                ? 8
                                                                            : 4;
    }
    return NO_FIELD;
}

static struct error *make_type(struct record_types *types, const struct etl_record *record,
                               uint32_t embedded, struct record_type *type)
{
    const struct etl_descriptor *descriptor = &record->descriptor;
    struct event_type event = {
        .id = descriptor->id,
        .version = descriptor->version,
        .level = descriptor->level,
        .opcode = descriptor->opcode,
        .keywords = descriptor->keywords,
    };

    *type = (struct record_type){.pid_offset = NO_FIELD, .tid_offset = NO_FIELD};
    if (cursor_left(&record->schema) > 0)
        TRY(tracelogging_describe(record->schema, &types->catalog->arena, &event));
    else
        describe_built_in(descriptor, &event, type);
    if (!event.name && descriptor->kind != RECORD_MESSAGE)
        describe_declared(types->descriptions, descriptor, embedded, &event);
    if (descriptor->kind == RECORD_KERNEL && event.layout.count > 0) {
        type->pid_offset = offset_of(&event.layout, "ProcessID", descriptor->pointer_size);
        type->tid_offset = offset_of(&event.layout, "ThreadID", descriptor->pointer_size);
        type->is_rundown =
            descriptor->opcode == OPCODE_RUNDOWN_START || descriptor->opcode == OPCODE_RUNDOWN_END;
    }
    if (type->role == ROLE_SAMPLE && is_idle_sample(record)) {
        event.name = IDLE_SAMPLE;
        type->role = ROLE_NONE;
    }
    TRY(name_the_rest(types, record, &event));
    return catalog_add_type(types->catalog, &event, &type->event);
}

/* What sets records apart besides their descriptor and schema. */
static uint32_t variant_of(const struct record_types *types, const struct etl_record *record)
{
    const struct etl_descriptor *descriptor = &record->descriptor;

    if (descriptor->kind == RECORD_KERNEL)
        return descriptor->id == SAMPLE_ID && is_idle_sample(record);
    return embedded_describer(types->embedded, &descriptor->provider, record->pid);
}

struct error *record_types_find(struct record_types *types, const struct etl_record *record,
                                const struct record_type **type)
{
    uint32_t variant = variant_of(types, record);
    struct buffer *key = &types->key;
    uint32_t id;

    buffer_clear(key);
    buffer_append(key, &record->descriptor, sizeof(record->descriptor));
    buffer_u32(key, variant);
    buffer_append(key, record->schema.at, cursor_left(&record->schema));
    TRY(buffer_check(key));
    TRY(intern(&types->keys, key->data, key->size, &id));
    if (id == types->items.count) {
        TRY(check_limit(MAX_EVENT_TYPES, id + 1));
        TRY(vec_extend_to(&types->items, (size_t)id + 1));
        TRY(make_type(types, record, variant, &types->items.items[id]));
    }
    *type = &types->items.items[id];
    return NULL;
}
