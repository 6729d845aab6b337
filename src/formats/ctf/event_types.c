#include "formats/ctf/event_types.h"

#include "base/match.h"
#include "clr/describe.h"
#include "formats/layouts.h"

/* LTTng numbers events afresh in each trace, and its number would pass for one of the runtime's. */
enum {
    UNKNOWN_EVENT_ID = UINT16_MAX
};

static struct error *describe_field(struct arena *arena, const struct ctf_field *from,
                                    struct field *field);

uint8_t ctf_pointer_size(const struct ctf_metadata *metadata)
{
    /* Before LTTng 2.11 only this field, an unsigned long, tells. */
    const struct ctf_field *counter = metadata->streams.items[0].known[SLOT_DISCARDED];

    return (metadata->pointer_bits ?: counter ? counter->bits : 64) == 32 ? 4 : 8;
}

static bool has_members(const struct ctf_field *payload, const enum ctf_kind *kinds, size_t count)
{
    if (!payload || payload->count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (payload->members[i].kind != kinds[i])
            return false;
    }
    return true;
}

bool ctf_is_event_source(const struct ctf_class *class)
{
    static const enum ctf_kind kinds[] = {CTF_INTEGER, CTF_STRING, CTF_STRING, CTF_STRING};
    const struct ctf_field *payload = class->scopes[SCOPE_PAYLOAD];

    return strcmp(class->name, CTF_EVENT_SOURCE) == 0 &&
           has_members(payload, kinds, ARRAY_SIZE(kinds)) && payload->members->bits == 32;
}

/* An event with arrays or many fields comes as its length, twice, and the bytes of ETW's layout. */
static bool is_packed(const struct ctf_field *payload)
{
    static const enum ctf_kind kinds[] = {CTF_INTEGER, CTF_INTEGER, CTF_ARRAY};

    return has_members(payload, kinds, ARRAY_SIZE(kinds)) &&
           strcmp(payload->members[2].name, "__data__") == 0 &&
           payload->members[2].is_beside_length && ctf_is_bytes(&payload->members[2]);
}

/* The width at which a CTF field of that kind becomes this built-in one, or 0 if it cannot. */
static uint8_t width_as(const struct field *field, const struct ctf_field *from,
                        uint8_t pointer_size)
{
    static const struct {
        enum ctf_kind kind;
        uint8_t width;
    } forms[FIELD_STRUCT + 1] = {
        [FIELD_I8] = {CTF_INTEGER, 1},     [FIELD_U8] = {CTF_INTEGER, 1},
        [FIELD_I16] = {CTF_INTEGER, 2},    [FIELD_U16] = {CTF_INTEGER, 2},
        [FIELD_I32] = {CTF_INTEGER, 4},    [FIELD_U32] = {CTF_INTEGER, 4},
        [FIELD_I64] = {CTF_INTEGER, 8},    [FIELD_U64] = {CTF_INTEGER, 8},
        [FIELD_BOOL32] = {CTF_INTEGER, 4}, [FIELD_F64] = {CTF_REAL, 8},
        [FIELD_STRING8] = {CTF_STRING, 1}, [FIELD_STRING16] = {CTF_STRING, 2},
    };
    uint8_t width = forms[field->type].width;

    if (field->repeat != REPEAT_ONCE || from->kind != forms[field->type].kind)
        return 0;
    if (field->type == FIELD_POINTER || field->type == FIELD_SIZE)
        return pointer_size;
    return from->kind == CTF_REAL && from->width != width ? 0 : width;
}

/* Fields pair up by position, as the bytes of any other source do. */
static bool adapt(struct ctf_field *payload, struct layout layout, uint8_t pointer_size)
{
    size_t count = payload ? MIN(payload->count, layout.count) : 0;

    if (is_packed(payload)) {
        payload->members[0].width = payload->members[1].width = 0;
        payload->members[2].members->is_character = false;
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        if (width_as(&layout.fields[i], &payload->members[i], pointer_size) == 0)
            return false;
    }
    for (size_t i = 0; i < count; i++)
        payload->members[i].width = width_as(&layout.fields[i], &payload->members[i], pointer_size);
    return true;
}

/* A label that stands for a range would hide which number it was. */
static struct error *describe_labels(struct arena *arena, const struct ctf_field *from,
                                     struct field *field)
{
    struct enumeration *enumeration;
    struct enumerator *items;

    TRY_ALLOC(enumeration = arena_new(arena, struct enumeration));
    TRY(new_enumerators(arena, from->label_count, &items));
    enumeration->items = items;
    for (const struct ctf_label *label = from->labels; label < from->labels + from->label_count;
         label++) {
        if (label->first != label->last)
            continue;
        items[enumeration->count].value = label->first;
        TRY_ALLOC(items[enumeration->count++].name = arena_string(arena, label->name));
    }
    field->enumeration = enumeration;
    return NULL;
}

static struct error *describe_array(struct arena *arena, const struct ctf_field *from,
                                    struct field *field)
{
    if (ctf_is_text(from)) {
        field->type = FIELD_STRING8;
        return NULL;
    }
    TRY(describe_field(arena, from->members, field));
    if (strcmp(from->name, "__data__") == 0 && ctf_is_bytes(from))
        field->type = FIELD_BYTE;
    if (from->path && !from->is_beside_length)
        return field_make_array(field, REPEAT_COUNTED, 0, arena);
    return field_make_array(field, from->path ? REPEAT_BY_FIELD : REPEAT_FIXED,
                            (uint32_t)MIN(from->length, UINT32_MAX), arena);
}

static struct error *describe_members(struct arena *arena, const struct ctf_field *from,
                                      struct layout *layout)
{
    struct field *fields;

    TRY_ALLOC(fields = arena_array(arena, from->count, sizeof(*fields)));
    for (uint32_t i = 0; i < from->count; i++) {
        TRY(describe_field(arena, &from->members[i], &fields[i]));
        if (from->kind == CTF_VARIANT)
            TRY(field_make_array(&fields[i], REPEAT_COUNTED, 0, arena));
        TRY_ALLOC(fields[i].name = arena_string(arena, from->members[i].name));
    }
    *layout = (struct layout){fields, from->count};
    return NULL;
}

/* All but its name. */
static struct error *describe_field(struct arena *arena, const struct ctf_field *from,
                                    struct field *field)
{
    switch (from->kind) {
    case CTF_INTEGER:
        field->type = (from->is_signed ? FIELD_I8 : FIELD_U8) + __builtin_ctz(from->width);
        field->is_hex = from->is_hex;
        return from->label_count > 0 ? describe_labels(arena, from, field) : NULL;
    case CTF_REAL:
        field->type = from->bits == 32 ? FIELD_F32 : FIELD_F64;
        return NULL;
    case CTF_STRING:
        field->type = FIELD_STRING8;
        return NULL;
    case CTF_ARRAY:
        return describe_array(arena, from, field);
    default:
        field->type = FIELD_STRUCT;
        return describe_members(arena, from, &field->members);
    }
}

struct error *ctf_add_event_type(struct catalog *catalog, const struct ctf_metadata *metadata,
                                 const struct ctf_class *class, const struct event_type **type)
{
    struct arena *arena = &catalog->arena;
    struct ctf_field *payload = class->scopes[SCOPE_PAYLOAD];
    struct event_type made = {.id = (uint32_t) class->id, .level = LEVEL_INFORMATIONAL};
    const char *colon = strchr(class->name, ':');
    char *name;

    if (*type) {
        if ((*type)->is_built_in)
            adapt(payload, (*type)->layout, ctf_pointer_size(metadata));
        return NULL;
    }
    TRY_ALLOC(made.name = name = arena_string(arena, colon ? colon + 1 : class->name));
    if (colon && starts_with(class->name, CTF_RUNTIME)) {
        TRY_ALLOC(made.provider = arena_printf(arena, "Microsoft-Windows-%.*s",
                                               (int)(colon - class->name), class->name));
        struct event_type known = made;
        if (clr_describe_symbol(&known, name) &&
            adapt(payload, known.layout, ctf_pointer_size(metadata)))
            return catalog_add_type(catalog, &known, type);
        made.id = UNKNOWN_EVENT_ID;
        name[clr_split_symbol(name, &made.version)] = '\0';
    } else {
        TRY_ALLOC(made.provider = colon ? arena_copy(arena, class->name, colon - class->name)
                                        : arena_string(arena, metadata->domain ?: "ctf"));
    }
    if (payload)
        TRY(describe_members(arena, payload, &made.layout));
    return catalog_add_type(catalog, &made, type);
}
