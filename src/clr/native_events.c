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

void scribe_deinit(struct scribe *scribe)
{
    buffer_deinit(&scribe->payload);
}

static void put_text(struct buffer *payload, const char *text)
{
    size_t size = strnlen(text, LONGEST_TEXT);

    buffer_u16(payload, (uint16_t)size);
    buffer_append(payload, text, size);
}

static struct error *emit(struct scribe *scribe, enum kind kind, uint32_t process)
{
    const struct event_type type = {.provider = kinds[kind].provider,
                                    .name = kinds[kind].name,
                                    .id = kinds[kind].id,
                                    .layout = kinds[kind].layout};

    if (!scribe->types[kind])
        TRY(catalog_add_type(scribe->catalog, &type, &scribe->types[kind]));
    TRY(buffer_check(&scribe->payload));

    struct event event = {
        .type = scribe->types[kind],
        .time = scribe->time,
        .tid = catalog_pid(scribe->catalog, process),
        .process = process,
        .size = (uint32_t)scribe->payload.size,
        .payload = (const uint8_t *)scribe->payload.data,
        .pointer_size = 8,
    };
    buffer_clear(&scribe->payload);
    return scribe->sink(scribe->context, &event);
}

/* With the pid in them, ids stay distinct when traces are merged. */
static uint64_t new_id(struct scribe *scribe, uint32_t process)
{
    return map_pair(catalog_pid(scribe->catalog, process), ++scribe->last_id);
}

static struct error *scribe_metadata(struct scribe *scribe, uint32_t process, uint64_t id,
                                     const struct elf_identity *elf)
{
    CLEANUP(buffer_deinit) struct buffer json = {0};

    buffer_printf(&json,
                  "{\"type\":\"ELF\",\"build_id\":\"%s\",\"p_vaddr\":\"0x%" PRIx64
                  "\",\"p_offset\":\"0x%" PRIx64 "\"}",
                  elf->build_id, elf->segment_address, elf->segment_offset);
    TRY(buffer_check(&json));
    buffer_varuint(&scribe->payload, id);
    put_text(&scribe->payload, buffer_string(&json));
    put_text(&scribe->payload, "");
    return emit(scribe, METADATA, process);
}

struct error *scribe_mapping(struct scribe *scribe, uint32_t process,
                             const struct native_mapping *mapping, uint64_t *id)
{
    bool has_metadata = *mapping->elf.build_id || mapping->elf.segment_address;

    *id = *id ?: new_id(scribe, process);
    if (has_metadata)
        TRY(scribe_metadata(scribe, process, *id, &mapping->elf));
    buffer_varuint(&scribe->payload, *id);
    buffer_varuint(&scribe->payload, mapping->start);
    buffer_varuint(&scribe->payload, mapping->end);
    buffer_varuint(&scribe->payload, mapping->file_offset);
    put_text(&scribe->payload, mapping->path);
    buffer_varuint(&scribe->payload, has_metadata ? *id : 0);
    return emit(scribe, MAPPING, process);
}

struct error *scribe_symbol(struct scribe *scribe, uint32_t process, uint64_t mapping_id,
                            const struct native_symbol *symbol)
{
    buffer_varuint(&scribe->payload, new_id(scribe, process));
    buffer_varuint(&scribe->payload, mapping_id);
    buffer_varuint(&scribe->payload, symbol->start);
    buffer_varuint(&scribe->payload, symbol->end - 1);
    put_text(&scribe->payload, symbol->name);
    return emit(scribe, SYMBOL, process);
}

struct error *scribe_line(struct scribe *scribe, uint32_t process, const struct code_place *place,
                          const struct source_line *line)
{
    buffer_varuint(&scribe->payload, place->address);
    buffer_varuint(&scribe->payload, place->module_id);
    buffer_varuint(&scribe->payload, place->token);
    put_text(&scribe->payload, line->file);
    buffer_varuint(&scribe->payload, line->line);
    return emit(scribe, LINE, process);
}

struct error *scribe_declaration(struct scribe *scribe, uint32_t process, uint64_t type_id,
                                 const char *field, const char *declaring_type)
{
    buffer_varuint(&scribe->payload, type_id);
    put_text(&scribe->payload, field);
    put_text(&scribe->payload, declaring_type);
    return emit(scribe, DECLARATION, process);
}

struct error *scribe_generic_static(struct scribe *scribe, uint32_t process, const char *name,
                                    const char *type, enum owner owner)
{
    put_text(&scribe->payload, name);
    put_text(&scribe->payload, type);
    put_text(&scribe->payload, owner_name(owner));
    return emit(scribe, GENERIC_STATIC, process);
}

struct error *scribe_owner(struct scribe *scribe, uint32_t process, uint64_t module_id,
                           const char *path, enum owner owner)
{
    buffer_u64(&scribe->payload, module_id);
    utf16_from_utf8(&scribe->payload, path);
    utf16_from_utf8(&scribe->payload, owner_name(owner));
    return emit(scribe, OWNER, process);
}

struct error *scribe_stub_target(struct scribe *scribe, uint32_t process,
                                 const struct stub_target *target)
{
    utf16_from_utf8(&scribe->payload, target->stub);
    utf16_from_utf8(&scribe->payload, target->method);
    buffer_u64(&scribe->payload, target->module_id);
    utf16_from_utf8(&scribe->payload, target->line.file);
    buffer_u32(&scribe->payload, target->line.line);
    return emit(scribe, STUB_TARGET, process);
}
