#include "symbols/ecma/ready_to_run.h"

#include "symbols/ecma/metadata.h"

enum {
    ASSEMBLY_REF_NAME = 6,
    BLOCK_SIZE = 16, /* of a sparse array */
};

struct cursor r2r_cursor_at(const struct buffer *section, uint64_t offset)
{
    struct cursor cursor = cursor_over(section->data, section->size);

    cursor_take(&cursor, offset);
    return cursor;
}

/* `list` begins at a header's flags. */
static struct error *read_listed(const struct pe_file *pe, struct cursor list,
                                 enum r2r_section type, struct buffer *section)
{
    cursor_u32(&list);
    for (uint32_t count = cursor_u32(&list); count > 0 && !list.overrun; count--) {
        bool is_wanted = cursor_u32(&list) == type;
        struct pe_range range;
        cursor_copy(&list, &range, sizeof(range));
        if (is_wanted)
            return pe_read(pe, range, section);
    }
    return NULL;
}

struct error *r2r_read_section(const struct pe_file *pe, enum r2r_section type,
                               struct buffer *section, unsigned *major_version)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    buffer_clear(section);
    TRY(pe_read(pe, pe->native_header, &bytes));
    struct cursor header = r2r_cursor_at(&bytes, 0);
    if (cursor_u32(&header) != load_u32("RTR"))
        return NULL;
    *major_version = cursor_u16(&header);
    cursor_u16(&header); /* the minor version */
    return read_listed(pe, header, type, section);
}

/* The manifest refers to the components first, in their order. */
static struct error *find_component(const struct pe_file *pe, const char *assembly, uint32_t *place)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct ecma_metadata manifest;
    unsigned version;

    TRY(r2r_read_section(pe, R2R_MANIFEST, &bytes, &version));
    TRY(ecma_parse(&manifest, buffer_string(&bytes), bytes.size));
    for (*place = 0; *place < manifest.tables[MD_ASSEMBLY_REF].count; ++*place) {
        uint32_t name = ecma_cell(&manifest, MD_ASSEMBLY_REF, *place + 1, ASSEMBLY_REF_NAME);
        if (strcmp(ecma_string(&manifest, name), assembly) == 0)
            return NULL;
    }
    return error_new("it has no code of %s", assembly);
}

struct error *r2r_read_component_section(const struct pe_file *pe, const char *assembly,
                                         enum r2r_section type, struct buffer *section)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct pe_range headers[2]; /* that of its metadata, and its list of sections */
    uint32_t place = 0;
    unsigned version;

    buffer_clear(section);
    TRY(find_component(pe, assembly, &place));
    TRY(r2r_read_section(pe, R2R_COMPONENTS, &bytes, &version));
    struct cursor entry = r2r_cursor_at(&bytes, place * sizeof(headers));
    cursor_copy(&entry, headers, sizeof(headers));
    TRY(cursor_check(&entry, "the list of components"));
    TRY(pe_read(pe, headers[1], &bytes));
    return read_listed(pe, r2r_cursor_at(&bytes, 0), type, section);
}

/* The ones at the low end of the first byte count the bytes that follow. */
uint32_t r2r_take_number(struct cursor *cursor)
{
    uint8_t first = cursor_u8(cursor);
    unsigned following = (unsigned)__builtin_ctz(~(unsigned)first);
    uint32_t rest = 0;

    if (following >= sizeof(rest))
        return cursor_u32(cursor);
    cursor_copy(cursor, &rest, following);
    return (rest << 8 | first) >> (following + 1);
}

/* Each block is a binary tree over the low bits of the index. */
struct cursor r2r_find_item(const struct buffer *array, uint32_t index)
{
    struct cursor at = r2r_cursor_at(array, 0);
    uint32_t header = r2r_take_number(&at);
    uint64_t blocks = cursor_offset(&at);
    size_t width = MIN(1U << (header & 3), sizeof(uint32_t));
    uint32_t block = 0;

    cursor_take(&at, index / BLOCK_SIZE * width);
    cursor_copy(&at, &block, width);
    at = r2r_cursor_at(array, index < header >> 2 ? blocks + block : UINT64_MAX);
    for (unsigned bit = BLOCK_SIZE / 2; bit > 0 && !at.overrun; bit /= 2) {
        uint64_t place = cursor_offset(&at);
        uint32_t node = r2r_take_number(&at);
        if ((node & 3) == 0 && node >> 2 == index % BLOCK_SIZE)
            break;
        if (!(node & (index & bit ? 2 : 1)))
            cursor_fail(&at);
        else if (index & bit)
            at = r2r_cursor_at(array, place + (node >> 2));
    }
    return at;
}

bool r2r_find_function(const struct buffer *entry_points, uint32_t method_row, uint32_t *function)
{
    struct cursor entry = r2r_find_item(entry_points, method_row - 1);
    uint32_t number = r2r_take_number(&entry);
    bool has_fixups = number & 1;

    *function = number >> (1 + has_fixups);
    return !entry.overrun;
}
