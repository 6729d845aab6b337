#include "clr/native_events.h"

#include <inttypes.h>

#include "base/unicode.h"

#define NUMBER(name) name, FIELD_VARUINT
#define ADDRESS(name) name, FIELD_VARUINT, .is_hex = true
#define TEXT(name) name, FIELD_CHAR8, REPEAT_COUNTED
#define LAYOUT(fields) .layout = {fields, ARRAY_SIZE(fields)}

static const struct field mapping_fields[] = {
    {NUMBER("Id")},          {ADDRESS("StartAddress")}, {ADDRESS("EndAddress")},
    {ADDRESS("FileOffset")}, {TEXT("FileName")},        {NUMBER("MetadataId")},
};

static const struct field metadata_fields[] = {
    {NUMBER("Id")},
    {TEXT("SymbolMetadata")},
    {TEXT("VersionMetadata")},
};

/* A symbol's EndAddress is that of its last byte. */
static const struct field symbol_fields[] = {
    {NUMBER("Id")},          {NUMBER("MappingId")}, {ADDRESS("StartAddress")},
    {ADDRESS("EndAddress")}, {TEXT("Name")},
};

static const struct field line_fields[] = {
    {ADDRESS("Address")}, {ADDRESS("ModuleID")}, {ADDRESS("MethodToken")},
    {TEXT("File")},       {NUMBER("Line")},
};

static const struct field declaration_fields[] = {
    {ADDRESS("TypeID")},
    {TEXT("FieldName")},
    {TEXT("DeclaringType")},
};

/* These two also go into a copy of the runtime's own trace, whose format has fewer types. */
static const struct field owner_fields[] = {
    {"ModuleID", FIELD_U64, .is_hex = true},
    {"Path", FIELD_STRING16},
    {"Owner", FIELD_STRING16},
};

static const struct field target_fields[] = {
    {"Stub", FIELD_STRING16}, {"Method", FIELD_STRING16}, {"ModuleID", FIELD_U64, .is_hex = true},
    {"File", FIELD_STRING16}, {"Line", FIELD_U32},
};

static const struct field generic_fields[] = {{TEXT("Name")}, {TEXT("FieldType")}, {TEXT("Owner")}};

enum kind {
    MAPPING,
    METADATA,
    SYMBOL,
    LINE,
    DECLARATION,
    GENERIC_STATIC,
    OWNER,
    STUB_TARGET,
};

static const struct {
    const char *provider;
    const char *name;
    uint32_t id;
    struct layout layout;
} kinds[] = {
    [MAPPING] = {OS_SYSTEM, "ProcessMapping", 3, LAYOUT(mapping_fields)},
    [METADATA] = {OS_SYSTEM, "ProcessMappingMetadata", 5, LAYOUT(metadata_fields)},
    [SYMBOL] = {OS_SYSTEM, "ProcessSymbol", 4, LAYOUT(symbol_fields)},
    [LINE] = {OWN_PROVIDER, "SourceLine", 200, LAYOUT(line_fields)},
    [DECLARATION] = {OWN_PROVIDER, "Declaration", 201, LAYOUT(declaration_fields)},
    [GENERIC_STATIC] = {OWN_PROVIDER, "GenericStatic", 202, LAYOUT(generic_fields)},
    [OWNER] = {OWN_PROVIDER, "ModuleOwner", 210, LAYOUT(owner_fields)},
    [STUB_TARGET] = {OWN_PROVIDER, "StubTarget", 211, LAYOUT(target_fields)},
};

enum {
    LONGEST_TEXT = 16 << 10
};

void native_emitter_deinit(struct native_emitter *emitter)
{
    buffer_deinit(&emitter->payload);
}

static void put_text(struct buffer *payload, const char *text)
{
    size_t size = strnlen(text, LONGEST_TEXT);

    buffer_u16(payload, (uint16_t)size);
    buffer_append(payload, text, size);
}

static struct error *emit(struct native_emitter *emitter, enum kind kind, uint32_t process)
{
    const struct event_type type = {.provider = kinds[kind].provider,
                                    .name = kinds[kind].name,
                                    .id = kinds[kind].id,
                                    .layout = kinds[kind].layout};

    if (!emitter->types[kind])
        TRY(catalog_add_type(emitter->catalog, &type, &emitter->types[kind]));
    TRY(buffer_check(&emitter->payload));

    struct event event = {
        .type = emitter->types[kind],
        .time = emitter->time,
        .tid = catalog_pid(emitter->catalog, process),
        .process = process,
        .size = (uint32_t)emitter->payload.size,
        .payload = (const uint8_t *)emitter->payload.data,
        .pointer_size = 8,
    };
    buffer_clear(&emitter->payload);
    return emitter->sink(emitter->context, &event);
}

/* With the pid in them, ids stay distinct when traces are merged. */
static uint64_t new_id(struct native_emitter *emitter, uint32_t process)
{
    return map_pair(catalog_pid(emitter->catalog, process), ++emitter->last_id);
}

static struct error *native_emitter_metadata(struct native_emitter *emitter, uint32_t process,
                                             uint64_t id, const struct elf_identity *elf)
{
    CLEANUP(buffer_deinit) struct buffer json = {0};

    buffer_printf(&json,
                  "{\"type\":\"ELF\",\"build_id\":\"%s\",\"p_vaddr\":\"0x%" PRIx64
                  "\",\"p_offset\":\"0x%" PRIx64 "\"}",
                  elf->build_id, elf->segment_address, elf->segment_offset);
    TRY(buffer_check(&json));
    buffer_varuint(&emitter->payload, id);
    put_text(&emitter->payload, buffer_string(&json));
    put_text(&emitter->payload, "");
    return emit(emitter, METADATA, process);
}

struct error *native_emitter_mapping(struct native_emitter *emitter, uint32_t process,
                                     const struct native_mapping *mapping, uint64_t *id)
{
    bool has_metadata = *mapping->elf.build_id || mapping->elf.segment_address;

    *id = *id ?: new_id(emitter, process);
    if (has_metadata)
        TRY(native_emitter_metadata(emitter, process, *id, &mapping->elf));
    buffer_varuint(&emitter->payload, *id);
    buffer_varuint(&emitter->payload, mapping->start);
    buffer_varuint(&emitter->payload, mapping->end);
    buffer_varuint(&emitter->payload, mapping->file_offset);
    put_text(&emitter->payload, mapping->path);
    buffer_varuint(&emitter->payload, has_metadata ? *id : 0);
    return emit(emitter, MAPPING, process);
}

struct error *native_emitter_symbol(struct native_emitter *emitter, uint32_t process,
                                    uint64_t mapping_id, const struct native_symbol *symbol)
{
    buffer_varuint(&emitter->payload, new_id(emitter, process));
    buffer_varuint(&emitter->payload, mapping_id);
    buffer_varuint(&emitter->payload, symbol->start);
    buffer_varuint(&emitter->payload, symbol->end - 1);
    put_text(&emitter->payload, symbol->name);
    return emit(emitter, SYMBOL, process);
}

struct error *native_emitter_line(struct native_emitter *emitter, uint32_t process,
                                  const struct code_place *place, const struct source_line *line)
{
    buffer_varuint(&emitter->payload, place->address);
    buffer_varuint(&emitter->payload, place->module_id);
    buffer_varuint(&emitter->payload, place->token);
    put_text(&emitter->payload, line->file);
    buffer_varuint(&emitter->payload, line->line);
    return emit(emitter, LINE, process);
}

struct error *native_emitter_declaration(struct native_emitter *emitter, uint32_t process,
                                         uint64_t type_id, const char *field,
                                         const char *declaring_type)
{
    buffer_varuint(&emitter->payload, type_id);
    put_text(&emitter->payload, field);
    put_text(&emitter->payload, declaring_type);
    return emit(emitter, DECLARATION, process);
}

struct error *native_emitter_generic_static(struct native_emitter *emitter, uint32_t process,
                                            const char *name, const char *type, enum owner owner)
{
    put_text(&emitter->payload, name);
    put_text(&emitter->payload, type);
    put_text(&emitter->payload, owner_name(owner));
    return emit(emitter, GENERIC_STATIC, process);
}

struct error *native_emitter_owner(struct native_emitter *emitter, uint32_t process,
                                   uint64_t module_id, const char *path, enum owner owner)
{
    buffer_u64(&emitter->payload, module_id);
    utf16_from_utf8(&emitter->payload, path);
    utf16_from_utf8(&emitter->payload, owner_name(owner));
    return emit(emitter, OWNER, process);
}

struct error *native_emitter_stub_target(struct native_emitter *emitter, uint32_t process,
                                         const struct stub_target *target)
{
    utf16_from_utf8(&emitter->payload, target->stub);
    utf16_from_utf8(&emitter->payload, target->method);
    buffer_u64(&emitter->payload, target->module_id);
    utf16_from_utf8(&emitter->payload, target->line.file);
    buffer_u32(&emitter->payload, target->line.line);
    return emit(emitter, STUB_TARGET, process);
}
