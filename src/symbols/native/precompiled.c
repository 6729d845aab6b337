#include "symbols/native/precompiled.h"

#include "clr/names.h"
#include "symbols/ecma/assembly.h"
#include "symbols/ecma/pe.h"

enum {
    SECTION_FUNCTIONS = 102,
    SECTION_ENTRY_POINTS = 103,
    BLOCK_SIZE = 16, /* of the sparse array of entry points */
    TYPE_FIRST_METHOD = 5,
    METHOD_NAME = 3,
};

/* As x86-64 has it. */
struct function {
    uint32_t start, end, unwind_data;
};

struct image {
    struct pe_file pe;
    struct assembly assembly;
    struct buffer functions;
    struct buffer entry_points;
    struct buffer type_name;
    struct buffer name;
};

static void image_deinit(struct image *image)
{
    assembly_deinit(&image->assembly);
    buffer_deinit(&image->functions);
    buffer_deinit(&image->entry_points);
    buffer_deinit(&image->type_name);
    buffer_deinit(&image->name);
}

static struct cursor cursor_from(const struct buffer *buffer, uint64_t offset)
{
    struct cursor cursor = cursor_over(buffer->data, buffer->size);

    cursor_take(&cursor, offset);
    return cursor;
}

static struct error *read_sections(struct image *image)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    TRY(pe_read(&image->pe, image->pe.native_header, &bytes));
    struct cursor header = cursor_from(&bytes, 0);
    if (cursor_u32(&header) != load_u32("RTR"))
        return NULL;
    cursor_take(&header, 2 + 2 + 4); /* version, flags */
    for (uint32_t count = cursor_u32(&header); count > 0 && !header.overrun; count--) {
        uint32_t type = cursor_u32(&header);
        struct pe_range range;
        cursor_copy(&header, &range, sizeof(range));
        if (type == SECTION_FUNCTIONS || type == SECTION_ENTRY_POINTS)
            TRY(pe_read(&image->pe, range,
                        type == SECTION_FUNCTIONS ? &image->functions : &image->entry_points));
    }
    return NULL;
}

/* The ones at the low end of the first byte count the bytes that follow. */
static uint32_t take_number(struct cursor *cursor)
{
    uint8_t first = cursor_u8(cursor);
    unsigned following = (unsigned)__builtin_ctz(~(unsigned)first);
    uint32_t rest = 0;

    if (following >= sizeof(rest))
        return cursor_u32(cursor);
    cursor_copy(cursor, &rest, following);
    return (rest << 8 | first) >> (following + 1);
}

/* Each block is a binary tree over the low bits of the index. An overrun cursor means none. */
static struct cursor find_entry(const struct buffer *array, uint32_t index)
{
    struct cursor at = cursor_from(array, 0);
    uint32_t header = take_number(&at);
    uint64_t blocks = cursor_offset(&at);
    size_t width = MIN(1U << (header & 3), sizeof(uint32_t));
    uint32_t block = 0;

    cursor_take(&at, index / BLOCK_SIZE * width);
    cursor_copy(&at, &block, width);
    at = cursor_from(array, index < header >> 2 ? blocks + block : UINT64_MAX);
    for (unsigned bit = BLOCK_SIZE / 2; bit > 0 && !at.overrun; bit /= 2) {
        uint64_t place = cursor_offset(&at);
        uint32_t node = take_number(&at);
        if ((node & 3) == 0 && node >> 2 == index % BLOCK_SIZE)
            break;
        if (!(node & (index & bit ? 2 : 1)))
            cursor_fail(&at);
        else if (index & bit)
            at = cursor_from(array, place + (node >> 2));
    }
    return at;
}

static bool find_code(const struct image *image, uint32_t row, struct native_symbol *symbol)
{
    struct cursor entry = find_entry(&image->entry_points, row - 1);
    uint32_t number = take_number(&entry);
    bool has_fixups = number & 1;
    struct function function;

    struct cursor at =
        cursor_from(&image->functions, (number >> (1 + has_fixups)) * sizeof(function));
    cursor_copy(&at, &function, sizeof(function));
    struct pe_range code = {function.start, function.end - function.start};
    if (entry.overrun || at.overrun || !pe_find(&image->pe, code, &symbol->start))
        return false;
    symbol->end = symbol->start + code.size;
    return true;
}

static const char *name_method(struct image *image, uint32_t type, uint32_t row)
{
    const struct ecma_metadata *metadata = &image->assembly.metadata;

    buffer_clear(&image->type_name);
    buffer_clear(&image->name);
    assembly_append_type(&image->assembly, type, &image->type_name);
    clr_append_method_name(
        &image->name, buffer_string(&image->type_name),
        ecma_string(metadata, ecma_cell(metadata, MD_METHOD_DEF, row, METHOD_NAME)));
    return buffer_string(&image->name);
}

static int by_start(const void *left, const void *right)
{
    const struct native_symbol *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

struct error *symbol_table_add_precompiled(struct symbol_table *table, int fd)
{
    CLEANUP(image_deinit) struct image image = {0};
    const struct ecma_metadata *metadata = &image.assembly.metadata;
    struct native_symbol symbol;

    TRY(pe_open(&image.pe, fd));
    TRY(read_sections(&image));
    TRY(assembly_read(&image.assembly, fd));
    /* A type's methods run up to the first of the next type. */
    for (uint32_t type = 0, row = 1; row <= metadata->tables[MD_METHOD_DEF].count; row++) {
        while (type < metadata->tables[MD_TYPE_DEF].count &&
               ecma_cell(metadata, MD_TYPE_DEF, type + 1, TYPE_FIRST_METHOD) <= row)
            type++;
        if (!find_code(&image, row, &symbol))
            continue;
        TRY_ALLOC(symbol.name = arena_string(&table->names, name_method(&image, type, row)));
        TRY(vec_push(&table->symbols, symbol));
    }
    vec_sort(&table->symbols, by_start);
    return NULL;
}
