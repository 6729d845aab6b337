#include "formats/etl/merged.h"

#include "base/limits.h"
#include "base/unicode.h"
#include "formats/etl/field_types.h"
#include "formats/layouts.h"

enum {
    EVENT_HEADER_SIZE = 112,
    PROPERTY_SIZE = 24,
    SOURCE_IS_CLASSIC = 1,
    MAP_IS_BITS = 0x2,
    LONGEST_NAME = 256, /* in units; it keeps names that overlap from filling the memory */
};

enum property_flag {
    IS_STRUCT = 0x1,
    LENGTH_BY_FIELD = 0x2,
    COUNT_BY_FIELD = 0x4,
    FIXED_COUNT = 0x20,
};

struct event_note {
    struct merged_notes *notes;
    struct cursor whole;
    uint32_t property_count;
    uint32_t properties_left; /* structs may share members, so each counts against the total */
    bool is_understood;
};

void merged_notes_deinit(struct merged_notes *notes)
{
    interner_deinit(&notes->map_keys);
    vec_deinit(&notes->maps);
    buffer_deinit(&notes->text);
}

/* Offset 0 means none, which reads as "". Windows ends most of these texts with a space. */
static struct error *read_text(struct merged_notes *notes, struct cursor whole, uint32_t offset,
                               const char **text)
{
    struct buffer *utf8 = &notes->text;
    size_t units;

    cursor_take(&whole, offset ?: UINT32_MAX);
    const uint8_t *utf16 = cursor_utf16(&whole, &units);
    buffer_clear(utf8);
    utf8_from_utf16(utf8, utf16, MIN(units, LONGEST_NAME));
    while (utf8->size > 0 && utf8->data[utf8->size - 1] == ' ')
        utf8->size--;
    TRY(buffer_check(utf8));
    TRY_ALLOC(*text = arena_string(notes->descriptions->arena, buffer_string(utf8)));
    return NULL;
}

/* A map may come after the events that use it, and is empty until then. */
static struct error *find_map(struct merged_notes *notes, const uint8_t *provider, const char *name,
                              struct enumeration **map)
{
    struct buffer *key = &notes->text;
    uint32_t id;

    buffer_clear(key);
    buffer_append(key, provider, sizeof(struct guid));
    buffer_puts(key, name);
    TRY(buffer_check(key));
    TRY(intern(&notes->map_keys, key->data, key->size, &id));
    TRY(vec_extend_to(&notes->maps, (size_t)id + 1));
    if (!notes->maps.items[id])
        TRY_ALLOC(notes->maps.items[id] =
                      arena_new(notes->descriptions->arena, struct enumeration));
    *map = notes->maps.items[id];
    return NULL;
}

struct error *merged_add_map(struct merged_notes *notes, struct cursor payload)
{
    const uint8_t *provider = cursor_take(&payload, sizeof(struct guid));
    const struct cursor whole = payload;
    uint32_t name_offset = cursor_u32(&payload);
    uint32_t flags = cursor_u32(&payload);
    uint32_t count = cursor_u32(&payload);
    struct enumerator *items;
    struct enumeration *map;
    const char *name;

    cursor_take(&payload, sizeof(uint32_t));
    if (payload.overrun || count > cursor_left(&payload) / (2 * sizeof(uint32_t)))
        return NULL;
    TRY(read_text(notes, whole, name_offset, &name));
    TRY(find_map(notes, provider, name, &map));
    TRY(new_enumerators(notes->descriptions->arena, count, &items));
    for (uint32_t i = 0; i < count; i++) {
        TRY(read_text(notes, whole, cursor_u32(&payload), &items[i].name));
        items[i].value = cursor_u32(&payload);
    }
    *map = (struct enumeration){items, count, flags & MAP_IS_BITS};
    return NULL;
}

static struct error *read_properties(struct event_note *note, uint32_t first, uint32_t count,
                                     unsigned depth, struct layout *layout);

static struct error *read_scalar(struct event_note *note, const uint8_t *property,
                                 struct field *field)
{
    struct enumeration *map = NULL;
    const char *map_name;

    note->is_understood &= field_set_in_type(field, load_u16(property + 8));
    if (load_u32(property + 12) == 0)
        return NULL;
    TRY(read_text(note->notes, note->whole, load_u32(property + 12), &map_name));
    TRY(find_map(note->notes, note->whole.at, map_name, &map));
    field->enumeration = map;
    return NULL;
}

/* Properties refer to each other by their index among all, and `first` is that of its siblings. */
static struct error *read_property(struct event_note *note, const uint8_t *property, uint32_t first,
                                   unsigned depth, struct field *field)
{
    struct arena *arena = note->notes->descriptions->arena;
    uint32_t flags = load_u32(property);
    uint16_t count = load_u16(property + 16), length = load_u16(property + 18);

    TRY(read_text(note->notes, note->whole, load_u32(property + 4), &field->name));
    if (flags & IS_STRUCT) {
        field->type = FIELD_STRUCT;
        TRY(read_properties(note, load_u16(property + 8), load_u16(property + 10), depth + 1,
                            &field->members));
    } else {
        TRY(read_scalar(note, property, field));
    }
    if (flags & LENGTH_BY_FIELD)
        field_set_length(field, REPEAT_BY_FIELD, length - first);
    else if (length > 0)
        field_set_length(field, REPEAT_FIXED, length);
    if (!(flags & IS_STRUCT))
        field_set_out_type(field, load_u16(property + 10));
    if (flags & COUNT_BY_FIELD)
        return field_make_array(field, REPEAT_BY_FIELD, count - first, arena);
    return count > 1 || flags & FIXED_COUNT ? field_make_array(field, REPEAT_FIXED, count, arena)
                                            : NULL;
}

static struct error *read_properties(struct event_note *note, uint32_t first, uint32_t count,
                                     unsigned depth, struct layout *layout)
{
    const uint8_t *properties = note->whole.at + EVENT_HEADER_SIZE;
    struct field *fields;

    /* A manifest's structs do not nest. */
    note->is_understood &=
        depth < 2 && count <= note->properties_left && first + count <= note->property_count;
    if (!note->is_understood)
        return NULL;
    TRY(check_limit(MAX_MEMBERS, count));
    note->properties_left -= count;
    TRY_ALLOC(fields = arena_array(note->notes->descriptions->arena, count, sizeof(*fields)));
    for (size_t i = 0; i < count; i++)
        TRY(read_property(note, properties + (first + i) * PROPERTY_SIZE, first, depth,
                          &fields[i]));
    *layout = (struct layout){fields, count};
    return NULL;
}

static struct description_key key_of(const uint8_t *header)
{
    bool is_classic = load_u32(header + 48) == SOURCE_IS_CLASSIC;
    struct description_key key = {
        .describer = BY_MERGING,
        .id = is_classic ? header[37] : load_u16(header + 32),
        .version = header[34],
        .is_classic = is_classic,
    };

    memcpy(&key.provider, header + (is_classic ? sizeof(struct guid) : 0), sizeof(struct guid));
    return key;
}

struct error *merged_add_event(struct merged_notes *notes, struct cursor payload)
{
    struct event_note note = {notes, payload, .is_understood = true};
    const uint8_t *header = cursor_take(&payload, EVENT_HEADER_SIZE);
    struct description description = {0};
    const char *task, *opcode;

    if (!header || load_u32(header + 100) > cursor_left(&payload) / PROPERTY_SIZE)
        return NULL;
    const struct description_key key = key_of(header);
    note.properties_left = note.property_count = load_u32(header + 100);
    TRY(read_text(notes, note.whole, load_u32(header + 52), &description.provider));
    if (!*description.provider)
        return NULL;
    TRY(read_text(notes, note.whole, load_u32(header + 68), &task));
    TRY(read_text(notes, note.whole, load_u32(header + 72), &opcode));
    TRY(name_by_task(notes->descriptions->arena, task, header[37] ? opcode : "",
                     &description.name));
    TRY(read_properties(&note, 0, load_u32(header + 104), 0, &description.layout));
    if (!note.is_understood)
        description.layout = (struct layout){0};
    TRY(descriptions_name_provider(notes->descriptions, &key.provider, description.provider));
    return descriptions_add(notes->descriptions, &key, &description);
}
