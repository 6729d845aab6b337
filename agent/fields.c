#include "fields.h"

#include "base/cursor.h"
#include "events.h"
#include "hash.h"

#define LAYOUT_OFFSET UINT32_MAX

/* The value of a layout's entry is the size of an array's structs, or one of these. */
enum {
    LAYOUT_OF_OBJECT = 1,
    LAYOUT_WITHOUT_FIELDS = 2,
};

/* Each object's references are a list of numbers. */
enum {
    END_OF_OBJECT,
    UNKNOWN_FIELD,
    FIRST_FIELD,
};

enum {
    LONGEST_NUMBER = 5,
    MOST_FIELDS_OF_CLASS = 4096,
};

struct visit {
    struct fields *fields;
    uintptr_t class;
    uintptr_t start; /* of the object, or of an array's elements */
    uint64_t size;
    uint32_t layout;
};

void fields_flush(struct fields *fields)
{
    struct field_chunk *chunk = &fields->chunk;

    outbox_put(fields->outbox,
               &(struct outgoing){&reference_fields, chunk,
                                  offsetof(struct field_chunk, bytes) + chunk->size});
    chunk->index++;
    chunk->size = 0;
}

static void put_number(struct fields *fields, uint32_t number)
{
    struct field_chunk *chunk = &fields->chunk;

    if (chunk->size > FIELD_CHUNK_SIZE - LONGEST_NUMBER)
        fields_flush(fields);
    for (; number >= 0x80; number >>= 7)
        chunk->bytes[chunk->size++] = (uint8_t)(number | 0x80);
    chunk->bytes[chunk->size++] = (uint8_t)number;
}

/* A new entry has the value 0. NULL means that there is no room for one. */
static struct field_entry *find_entry(struct fields *fields, uintptr_t class, uint32_t offset)
{
    for (size_t slot = hash_add((uint64_t)offset << 32, class);; slot++) {
        struct field_entry *entry = &fields->entries[slot % FIELD_SLOTS];
        if (entry->class == class && entry->offset == offset)
            return entry;
        if (entry->class)
            continue;
        if (fields->entry_count >= FIELD_SLOTS / 4 * 3)
            return NULL;
        fields->entry_count++;
        *entry = (struct field_entry){class, offset};
        return entry;
    }
}

static uint32_t find_layout(struct runtime *runtime, uintptr_t class)
{
    uintptr_t element;
    uint32_t rank;

    if (!runtime_is_array(runtime, class, &element, &rank))
        return LAYOUT_OF_OBJECT;
    return MAX(runtime_struct_size(runtime, element), LAYOUT_WITHOUT_FIELDS);
}

static int32_t visit_reference(uintptr_t object, uintptr_t slot, void *argument)
{
    const struct visit *visit = argument;
    uint64_t offset = slot - visit->start;
    struct field_entry *entry = NULL;

    /* An object of a collectible type also refers to its loader, from no field. */
    if (slot - object < visit->size) {
        offset = visit->layout == LAYOUT_OF_OBJECT ? offset : offset % visit->layout;
        entry = find_entry(visit->fields, visit->class, (uint32_t)offset);
    }
    if (entry && !entry->value)
        entry->value = FIRST_FIELD + visit->fields->field_count++;
    put_number(visit->fields, entry ? entry->value : UNKNOWN_FIELD);
    return true;
}

static void add_references(struct fields *fields, uintptr_t object, uint64_t size, uintptr_t class)
{
    struct field_entry *layout = find_entry(fields, class, LAYOUT_OFFSET);

    if (layout && !layout->value)
        layout->value = find_layout(fields->runtime, class);
    if (!layout || layout->value == LAYOUT_WITHOUT_FIELDS)
        return;

    struct visit visit = {fields, class, object, size, layout->value};
    if (visit.layout != LAYOUT_OF_OBJECT)
        visit.start = runtime_array_elements(fields->runtime, object);
    if (visit.start)
        runtime_visit_references(fields->runtime, object, visit_reference, &visit);
}

void fields_add_objects(struct fields *fields, const struct delivered_event *nodes)
{
    struct cursor payload = cursor_over(nodes->payload, nodes->size);

    if (cursor_u32(&payload) == 0) /* Index */
        fields->chunk.index = fields->chunk.size = 0;
    uint32_t count = cursor_u32(&payload);
    cursor_u16(&payload); /* ClrInstanceID */
    for (; count > 0; count--) {
        uint64_t object = cursor_u64(&payload);
        uint64_t size = cursor_u64(&payload);
        uint64_t class = cursor_u64(&payload);
        if (cursor_u64(&payload) > 0) /* EdgeCount */
            add_references(fields, object, size, class);
        put_number(fields, END_OF_OBJECT);
    }
}

/* The last field that starts at or before the offset: the reference may lie within a struct. */
static void name_add_field_at(struct name *name, struct runtime *runtime, uintptr_t class,
                              uint32_t offset)
{
    struct field_place places[MOST_FIELDS_OF_CLASS];
    struct field_place best = {0};
    uintptr_t best_module = 0;

    for (struct class_facts facts; runtime_describe_class(runtime, class, &facts);
         class = facts.parent) {
        uint32_t count = runtime_class_fields(runtime, class, places, ARRAY_SIZE(places));
        for (const struct field_place *place = places; place < places + count; place++) {
            if (place->offset <= offset && (!best_module || place->offset > best.offset)) {
                best = *place;
                best_module = facts.module;
            }
        }
    }

    CLEANUP(metadata_close)
    struct metadata *metadata = best_module ? metadata_open(runtime, best_module) : NULL;
    if (metadata)
        name_add_field(name, metadata, best.field);
}

void fields_name(struct fields *fields)
{
    struct runtime *runtime = fields->runtime;

    for (size_t i = 0; i < FIELD_SLOTS && outbox_is_open(fields->outbox); i++) {
        struct field_entry entry = fields->entries[i];
        struct name name = {0};
        uint32_t rank;

        if (!entry.class || entry.offset == LAYOUT_OFFSET)
            continue;
        if (!runtime_is_array(runtime, entry.class, &entry.class, &rank))
            entry.offset -= runtime_box_header_size(runtime, entry.class);
        name_add_field_at(&name, runtime, entry.class, entry.offset);
        write_name(fields->outbox, &field_named, entry.value, &name);
    }
}
