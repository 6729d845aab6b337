#include "snapshot/objects.h"

#include "base/unicode.h"

enum {
    PAGE = 4096
};

void object_reader_deinit(struct object_reader *reader)
{
    for (size_t i = 0; i < READER_PAGES; i++)
        window_deinit(&reader->pages[i]);
    error_destroy(reader->error);
}

static void note_error(struct object_reader *reader, struct error *error)
{
    if (reader->error)
        error_destroy(error);
    else
        reader->error = error;
}

bool read_bytes(struct object_reader *reader, uint64_t address, void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        uint64_t at = address + done;
        size_t count = MIN(size - done, PAGE - at % PAGE);
        struct window *window = &reader->pages[at / PAGE % READER_PAGES];

        window->memory = reader->snapshot->memory;
        window->capacity = PAGE;
        const uint8_t *page =
            at < PAGE ? NULL : window_at(window, at - at % PAGE, at % PAGE + count);
        if (!page) {
            note_error(reader, window_check(window));
            return false;
        }
        memcpy((char *)into + done, page + at % PAGE, count);
        done += count;
    }
    return true;
}

const struct snapshot_type *read_type(struct object_reader *reader, uint64_t address)
{
    const struct snapshot_type *type = NULL;

    if (!reader->error)
        reader->error = snapshot_find_type(reader->snapshot, address, &type);
    return reader->error ? NULL : type;
}

struct object object_at(struct object_reader *reader, uint64_t address)
{
    const struct heap_range *region = snapshot_find_region(reader->snapshot, address);
    uint8_t head[OBJECT_LENGTH + sizeof(uint32_t)];
    struct object object = {address};

    if (!region || address % sizeof(uint64_t) != 0 ||
        !read_bytes(reader, address, head, sizeof(head)))
        return object;

    const struct snapshot_type *type = read_type(reader, load_u64(head) & ~MARK_BITS);
    uint32_t length = type && type->element_size ? load_u32(head + OBJECT_LENGTH) : 0;
    if (type && type->base_size + (uint64_t)length * type->element_size <= region->end - address)
        object = (struct object){address, type, length};
    return object;
}

struct object read_object(struct object_reader *reader, struct place place)
{
    return object_at(reader, place.element_type == ELEMENT_CLASS ? read_number(reader, place) : 0);
}

size_t element_type_size(enum element_type element_type)
{
    switch (element_type) {
    case ELEMENT_BOOLEAN:
    case ELEMENT_I1:
    case ELEMENT_U1:
        return 1;
    case ELEMENT_CHAR:
    case ELEMENT_I2:
    case ELEMENT_U2:
        return 2;
    case ELEMENT_I4:
    case ELEMENT_U4:
    case ELEMENT_R4:
        return 4;
    case ELEMENT_STRUCT:
        return 0;
    default:
        return 8;
    }
}

uint64_t read_number(struct object_reader *reader, struct place place)
{
    uint64_t bits = 0;

    if (!read_bytes(reader, place.address, &bits, element_type_size(place.element_type)))
        return 0;
    switch (place.element_type) {
    case ELEMENT_I1:
        return (uint64_t)(int8_t)bits;
    case ELEMENT_I2:
        return (uint64_t)(int16_t)bits;
    case ELEMENT_I4:
        return (uint64_t)(int32_t)bits;
    default:
        return bits;
    }
}

static struct place field_in(const struct snapshot_type *type, uint64_t start, const char *name)
{
    const struct snapshot_field *field = snapshot_type_field(type, name);

    return field ? place_of_field(start, field) : (struct place){0};
}

struct place object_field(struct object object, const char *name)
{
    return field_in(object.type, object.address + OBJECT_FIELDS, name);
}

struct place place_field(struct object_reader *reader, struct place place, const char *name)
{
    return place.element_type == ELEMENT_STRUCT
               ? field_in(read_type(reader, place.type), place.address, name)
               : object_field(read_object(reader, place), name);
}

struct place object_element(struct object_reader *reader, struct object array, uint64_t index)
{
    if (index >= array.length)
        return (struct place){0};

    const struct snapshot_type *element = read_type(reader, array.type->element);
    return (struct place){array.address + snapshot_elements_offset(array.type) +
                              index * array.type->element_size,
                          !element             ? ELEMENT_POINTER
                          : element->is_struct ? ELEMENT_STRUCT
                                               : ELEMENT_CLASS,
                          array.type->element};
}

void append_string(struct object_reader *reader, struct object string, size_t most,
                   struct buffer *out)
{
    size_t count = MIN(string.length, most);
    CLEANUP(free_pointer) uint16_t *units = malloc(count * sizeof(*units) + 1);

    if (!units) {
        note_error(reader, error_no_memory());
        return;
    }
    if (!read_bytes(reader, string.address + STRING_CHARACTERS, units, count * sizeof(*units)))
        count = 0;
    if (count > 0 && count < string.length && units[count - 1] >> 10 == 0xd800 >> 10)
        count--; /* half of a pair */
    utf8_from_utf16(out, units, count);
    buffer_puts(out, count < string.length ? "…" : "");
}
