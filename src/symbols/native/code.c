#include "symbols/native/code.h"

#include <ctype.h>
#include <stdio.h>

#include "base/file.h"
#include "base/json_tree.h"
#include "base/limits.h"
#include "clr/aot_names.h"
#include "clr/providers.h"
#include "symbols/native/demangle.h"

#define NOT_LOADED UINT32_MAX

enum {
    MODULE_IS_NATIVE = 0x2,
    LARGEST_AOT_IMAGE = 1 << 30, /* no event gives its size */
};

struct known_mapping {
    struct native_mapping mapping;
    uint64_t id;
    struct timeline symbols; /* those in the trace */
    uint32_t table;          /* in the libraries */
};

struct native_process {
    struct timeline mappings;
    struct map by_id; /* a mapping's index */
    uint32_t vast;    /* the one too large for a timeline, the kernel's; plus one */
    uint32_t
        aot_image; /* as its module's event has it, for where there are no mappings; plus one */
    struct map identity_by_id; /* an index in the code's `identities`, plus one */
};

void native_code_deinit(struct native_code *code)
{
    vec_for_each (process, &code->processes) {
        timeline_deinit(&process->mappings);
        map_deinit(&process->by_id);
        map_deinit(&process->identity_by_id);
    }
    vec_for_each (known, &code->mappings)
        timeline_deinit(&known->symbols);
    vec_deinit(&code->processes);
    vec_deinit(&code->mappings);
    vec_deinit(&code->symbols);
    vec_deinit(&code->identities);
    map_deinit(&code->identity_by_id);
    libraries_deinit(&code->libraries);
    libraries_deinit(&code->aot_data);
    arena_deinit(&code->arena);
    buffer_deinit(&code->name);
}

static struct error *enter_process(struct native_code *code, const struct event *event,
                                   struct native_process **process)
{
    TRY(vec_extend_to(&code->processes, (size_t)event->process + 1));
    *process = &code->processes.items[event->process];
    code->revision++;
    return NULL;
}

/* For an assembly it is that of its precompiled code, and all zeroes if it has none. */
static const char *find_build_id(const struct json_node *json)
{
    const char *id = json_member_text(json, "perfmap_signature");

    return isxdigit((uint8_t)id[strspn(id, "0")]) ? id : json_member_text(json, "build_id");
}

static struct error *on_metadata(void *context, const struct event *event,
                                 const struct value *fields)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *text = value_as_text(&fields[1]);
    const struct json_node *json;
    struct native_code *code = context;
    struct native_process *process;
    struct elf_identity *identity;

    error_destroy(json_tree_parse(&arena, text, strlen(text), &json));
    const char *build_id = find_build_id(json);
    TRY(enter_process(code, event, &process));
    TRY(vec_entry(&code->identities, &process->identity_by_id, fields[0].uint, &identity));
    snprintf(identity->build_id, sizeof(identity->build_id), "%.*s",
             (int)strspn(build_id, "0123456789abcdef"), build_id);
    identity->segment_address = strtoull(json_member_text(json, "p_vaddr"), NULL, 0);
    identity->segment_offset = strtoull(json_member_text(json, "p_offset"), NULL, 0);
    return map_put(&code->identity_by_id, fields[0].uint,
                   (size_t)(identity - code->identities.items) + 1);
}

/* An id holds for all processes of a recording, but recordings that were merged may share it. */
static struct elf_identity find_identity(const struct native_code *code,
                                         const struct native_process *process, uint64_t id)
{
    uint64_t number = map_get(&process->identity_by_id, id, map_get(&code->identity_by_id, id, 0));

    return number ? code->identities.items[number - 1] : (struct elf_identity){0};
}

static bool is_said_again(const struct native_code *code, const struct native_process *process,
                          const struct known_mapping *new)
{
    const uint64_t *index = map_find(&process->by_id, new->id);
    const struct native_mapping *old = index ? &code->mappings.items[*index].mapping : NULL;

    return old && old->start == new->mapping.start &&
           old->end == new->mapping.end &&strcmp(old->path, new->mapping.path) == 0;
}

static struct error *on_mapping(void *context, const struct event *event,
                                const struct value *fields)
{
    struct native_code *code = context;
    struct native_process *process;
    struct known_mapping known = {
        .id = fields[0].uint,
        .mapping = {fields[1].uint, fields[2].uint, fields[3].uint, value_as_text(&fields[4])},
        .table = NOT_LOADED,
    };
    uint64_t size = known.mapping.end - known.mapping.start;
    uint32_t index = (uint32_t)code->mappings.count;

    TRY(enter_process(code, event, &process));
    if (known.mapping.end <= known.mapping.start || is_said_again(code, process, &known))
        return NULL;
    known.mapping.elf = find_identity(code, process, fields[5].uint);
    TRY(check_limit(MAX_PATH_SIZE, fields[4].count));
    TRY_ALLOC(known.mapping.path = arena_string(&code->arena, known.mapping.path));
    TRY(vec_push(&code->mappings, known));
    TRY(map_put(&process->by_id, known.id, index));
    if (size > UINT32_MAX) {
        process->vast = index + 1;
        return NULL;
    }
    return timeline_add(&process->mappings, known.mapping.start, (uint32_t)size,
                        (struct sighting){event->time, index, SIGHTING_ARRIVED});
}

static struct error *on_symbol(void *context, const struct event *event, const struct value *fields)
{
    struct native_code *code = context;
    struct native_symbol symbol = {fields[1].uint, fields[2].uint + 1, value_as_text(&fields[3])};
    struct sighting sighting = {event->time, (uint32_t)code->symbols.count, SIGHTING_ARRIVED};
    struct native_process *process;

    TRY(enter_process(code, event, &process));
    const uint64_t *index = map_find(&process->by_id, fields[0].uint);
    if (!index || !*symbol.name || symbol.end - symbol.start > UINT32_MAX)
        return NULL;
    TRY(check_limit(MAX_CODE_NAME_SIZE, fields[3].count));
    TRY_ALLOC(symbol.name = arena_string(&code->arena, symbol.name));
    TRY(vec_push(&code->symbols, symbol));
    return timeline_add(&code->mappings.items[*index].symbols, symbol.start,
                        (uint32_t)(symbol.end - symbol.start), sighting);
}

/* The runtime does not end the path, so whatever follows it in memory comes along. */
static size_t aot_path_length(const char *path)
{
    const char *end = path_base_name(path);

    while (*end && isascii(*end))
        end++;
    return (size_t)(end - path);
}

/* The one module of a Native AOT program has no IL, and its id is the address of its image. */
static struct error *on_module(void *context, const struct event *event, const struct value *fields)
{
    struct native_code *code = context;
    const char *path = value_as_text(&fields[3]), *build_id = value_as_text(&fields[4]);
    struct known_mapping known = {{fields[0].uint, fields[0].uint + LARGEST_AOT_IMAGE},
                                  .table = NOT_LOADED};
    struct native_process *process;

    if (fields[1].uint != MODULE_IS_NATIVE || *value_as_text(&fields[2]) || !*path)
        return NULL;
    TRY(enter_process(code, event, &process));
    if (process->aot_image && *code->mappings.items[process->aot_image - 1].mapping.elf.build_id)
        return NULL;
    for (size_t i = 0; i + 1 < sizeof(known.mapping.elf.build_id) && isxdigit((uint8_t)build_id[i]);
         i++)
        known.mapping.elf.build_id[i] = (char)tolower(build_id[i]);
    TRY(check_limit(MAX_PATH_SIZE, fields[3].count));
    TRY_ALLOC(known.mapping.path = arena_copy(&code->arena, path, aot_path_length(path)));
    TRY(vec_push(&code->mappings, known));
    process->aot_image = (uint32_t)code->mappings.count;
    return NULL;
}

struct error *native_code_subscribe(struct native_code *code, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OS_SYSTEM, "ProcessMappingMetadata", on_metadata, {"Id", "SymbolMetadata"}},
        {OS_SYSTEM,
         "ProcessMapping",
         on_mapping,
         {"Id", "StartAddress", "EndAddress", "FileOffset", "FileName", "MetadataId"}},
        {OS_SYSTEM,
         "ProcessSymbol",
         on_symbol,
         {"MappingId", "StartAddress", "EndAddress", "Name"}},
        {CLR_RUNTIME "*",
         "Module*",
         on_module,
         {"ModuleID", "ModuleFlags", "ModuleILPath", "ModuleNativePath", "NativeBuildID"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, code);
}

static const struct native_process *find_process(const struct native_code *code, uint32_t process)
{
    static const struct native_process unknown;
    return process < code->processes.count ? &code->processes.items[process] : &unknown;
}

const struct timeline *native_code_timeline(const struct native_code *code, uint32_t process)
{
    return &find_process(code, process)->mappings;
}

bool native_code_is_aot(const struct native_code *code, uint32_t process)
{
    return find_process(code, process)->aot_image;
}

static struct known_mapping *mapping_if_at(const struct native_code *code, uint32_t number,
                                           uint64_t address)
{
    struct known_mapping *known = number ? &code->mappings.items[number - 1] : NULL;

    return known && address >= known->mapping.start && address < known->mapping.end ? known : NULL;
}

static struct known_mapping *find_mapping(const struct native_code *code, uint32_t number,
                                          uint64_t address, int64_t time)
{
    const struct native_process *process = find_process(code, number);
    uint32_t index = timeline_find(&process->mappings, address, time);

    if (index != NO_OCCUPANT)
        return mapping_if_at(code, index + 1, address);
    return mapping_if_at(code, process->vast, address)
               ?: mapping_if_at(code, process->aot_image, address);
}

struct error *native_code_aot_state(struct native_code *code, const struct locator *locator,
                                    uint32_t process, uint64_t leaf, enum aot_state *state)
{
    struct known_mapping *image = mapping_if_at(code, find_process(code, process)->aot_image, leaf);

    *state = AOT_STATE_UNKNOWN;
    if (!image)
        return NULL;
    if (image->table == NOT_LOADED)
        TRY(libraries_load(&code->libraries, locator, process, &image->mapping, &image->table));

    const struct map *calls = &code->libraries.tables.items[image->table].native_calls;
    if (calls->count > 0)
        *state =
            map_find(calls, leaf - image->mapping.start) ? AOT_IN_NATIVE_CODE : AOT_IN_MANAGED_CODE;
    return NULL;
}

/* A type's id is the address of its symbol. */
struct error *native_code_aot_type(struct native_code *code, const struct locator *locator,
                                   uint32_t process, uint64_t type_id, const char **name)
{
    const struct known_mapping *image =
        mapping_if_at(code, find_process(code, process)->aot_image, type_id);
    CLEANUP(buffer_deinit) struct buffer assembly = {0};
    uint32_t table;

    *name = NULL;
    if (!image)
        return NULL;
    code->aot_data.is_for_aot_data = true;
    TRY(libraries_load(&code->aot_data, locator, process, &image->mapping, &table));

    uint64_t offset = type_id - image->mapping.start;
    const struct native_symbol *symbol =
        symbol_table_find(&code->aot_data.tables.items[table], offset);
    buffer_clear(&code->name);
    if (symbol && symbol->start == offset &&
        clr_append_aot_type(&code->name, &assembly, symbol->name,
                            path_base_name(image->mapping.path)))
        *name = buffer_string(&code->name);
    return buffer_check(&code->name);
}

/* A single-file application maps its assemblies from its executable. Only it can vouch for that. */
static struct error *unbundle(struct native_code *code, const struct locator *locator,
                              uint32_t process, struct native_mapping *mapping, uint64_t address)
{
    uint64_t start;

    buffer_clear(&code->name);
    if (!locator->open_live ||
        !locator_find_bundled(locator, process, mapping->path,
                              address - mapping->start + mapping->file_offset, &code->name, &start))
        return NULL;
    mapping->file_offset -= start;
    mapping->elf = (struct elf_identity){0};
    return arena_take_text(&code->arena, &code->name, &mapping->path);
}

static struct error *name_symbol(struct native_code *code, const struct symbol_table *table,
                                 uint64_t bias, struct native_place *place)
{
    const struct native_symbol *symbol = symbol_table_find(table, place->offset);

    if (!symbol)
        return NULL;
    buffer_clear(&code->name);
    if (symbol->start - table->managed_start >= table->managed_size ||
        !clr_append_aot_method(&code->name, symbol->name, path_base_name(place->path)))
        append_demangled(&code->name, symbol->name);
    place->symbol = (struct native_symbol){symbol->start + bias, symbol->end + bias,
                                           buffer_string(&code->name)};
    return buffer_check(&code->name);
}

struct error *native_code_find(struct native_code *code, const struct locator *locator,
                               uint32_t process, uint64_t address, int64_t time,
                               struct native_place *place)
{
    struct known_mapping *known = find_mapping(code, process, address, time);

    *place = (struct native_place){0};
    if (!known)
        return NULL;
    if (known->table == NOT_LOADED)
        TRY(unbundle(code, locator, process, &known->mapping, address));
    const struct native_mapping *mapping = &known->mapping;
    uint64_t bias = mapping->start - mapping->file_offset + mapping->elf.segment_offset -
                    mapping->elf.segment_address;
    *place = (struct native_place){mapping->path, known->id, address - bias};

    uint32_t in_trace = timeline_find(&known->symbols, address, time);
    if (in_trace != NO_OCCUPANT) {
        place->symbol = code->symbols.items[in_trace];
        return NULL;
    }
    if (known->table == NOT_LOADED)
        TRY(libraries_load(&code->libraries, locator, process, mapping, &known->table));
    place->is_method = is_precompiled_assembly(mapping);
    return name_symbol(code, &code->libraries.tables.items[known->table], bias, place);
}
