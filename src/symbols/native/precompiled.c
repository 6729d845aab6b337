#include "symbols/native/precompiled.h"

#include "clr/names.h"
#include "symbols/ecma/assembly.h"
#include "symbols/ecma/pe.h"

#define RESUMPTION_STUB "[async resumption]"

enum {
    MACHINE_LINUX_X86_64 = 0xfd1d,
    MACHINE_LINUX_ARM64 = 0xd11d,
    SECTION_IMPORTS = 101,
    SECTION_FUNCTIONS = 102,
    SECTION_ENTRY_POINTS = 103,
    BLOCK_SIZE = 16, /* of the sparse array of entry points */
    TYPE_FIRST_METHOD = 5,
    METHOD_NAME = 3,
    FIXUP_RESUMPTION_STUB = 0x38,
    FIXUP_SIZE = 1 + 4,
    MOST_IMPORT_TABLES = 16, /* the compiler writes seven */
};

/* As x86-64 has it. */
struct function {
    uint32_t start, end, unwind_data;
};

struct import_table {
    struct pe_range cells;
    uint16_t flags;
    uint8_t type, cell_size;
    uint32_t fixups; /* for each cell, the address of what says how to fill it */
    uint32_t auxiliary_data;
};

struct image {
    struct pe_file pe;
    struct assembly assembly;
    struct buffer imports;
    struct buffer functions;
    struct buffer entry_points;
    struct buffer type_name;
    struct buffer name;
};

static void image_deinit(struct image *image)
{
    assembly_deinit(&image->assembly);
    buffer_deinit(&image->imports);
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

/* For arm64 the table has no ends, so a function reaches to the next, and the last is empty. */
static struct error *read_functions(struct image *image, struct pe_range range)
{
    CLEANUP(buffer_deinit) struct buffer pairs = {0};

    if (image->pe.machine == MACHINE_LINUX_X86_64)
        return pe_read(&image->pe, range, &image->functions);
    TRY(pe_read(&image->pe, range, &pairs));
    buffer_clear(&image->functions);
    for (struct cursor at = cursor_from(&pairs, 0); cursor_left(&at) > 0 && !at.overrun;) {
        struct function function = {.start = cursor_u32(&at)};
        function.unwind_data = cursor_u32(&at);
        struct cursor next = at;
        function.end = cursor_u32(&next) ?: function.start;
        buffer_append(&image->functions, &function, sizeof(function));
    }
    return buffer_check(&image->functions);
}

static struct error *read_sections(struct image *image)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    TRY(pe_read(&image->pe, image->pe.native_header, &bytes));
    struct cursor header = cursor_from(&bytes, 0);
    if (cursor_u32(&header) != load_u32("RTR") ||
        (image->pe.machine != MACHINE_LINUX_X86_64 && image->pe.machine != MACHINE_LINUX_ARM64))
        return NULL;
    cursor_take(&header, 2 + 2 + 4); /* version, flags */
    for (uint32_t count = cursor_u32(&header); count > 0 && !header.overrun; count--) {
        uint32_t type = cursor_u32(&header);
        struct pe_range range;
        cursor_copy(&header, &range, sizeof(range));
        if (type == SECTION_IMPORTS)
            TRY(pe_read(&image->pe, range, &image->imports));
        else if (type == SECTION_FUNCTIONS)
            TRY(read_functions(image, range));
        else if (type == SECTION_ENTRY_POINTS)
            TRY(pe_read(&image->pe, range, &image->entry_points));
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

static bool locate(const struct image *image, struct function function,
                   struct native_symbol *symbol)
{
    struct pe_range code = {function.start, function.end - function.start};

    if (!pe_find(&image->pe, code, &symbol->start))
        return false;
    symbol->end = symbol->start + code.size;
    return true;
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
    return !entry.overrun && !at.overrun && locate(image, function, symbol);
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

static int by_leading_address(const void *left, const void *right)
{
    return COMPARE(load_u32(left), load_u32(right));
}

static struct error *add_stub(struct symbol_table *table, const struct image *image, uint32_t start)
{
    const struct function *function =
        bsearch(&start, buffer_string(&image->functions), image->functions.size / sizeof(*function),
                sizeof(*function), by_leading_address);
    struct native_symbol symbol = {.name = RESUMPTION_STUB};

    return function && locate(image, *function, &symbol) ? vec_push(&table->symbols, symbol) : NULL;
}

/* From .NET 11 on, an async method is resumed through a stub, of which only a fixup tells. */
static struct error *add_stubs(struct symbol_table *table, const struct image *image,
                               struct import_table imports)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};
    CLEANUP(buffer_deinit) struct buffer fixups = {0};
    uint32_t count = imports.cells.size / sizeof(uint64_t);
    uint32_t lowest = UINT32_MAX, highest = 0;

    if (!imports.fixups || count == 0)
        return NULL;
    TRY(pe_read(&image->pe, (struct pe_range){imports.fixups, count * sizeof(uint32_t)}, &list));
    for (struct cursor at = cursor_from(&list, 0); cursor_left(&at) > 0;) {
        uint32_t address = cursor_u32(&at);
        lowest = MIN(lowest, address);
        highest = MAX(highest, address);
    }
    TRY(pe_read(&image->pe, (struct pe_range){lowest, highest - lowest + FIXUP_SIZE}, &fixups));
    for (struct cursor at = cursor_from(&list, 0); cursor_left(&at) > 0;) {
        struct cursor fixup = cursor_from(&fixups, cursor_u32(&at) - lowest);
        if (cursor_u8(&fixup) == FIXUP_RESUMPTION_STUB)
            TRY(add_stub(table, image, cursor_u32(&fixup)));
    }
    return NULL;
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
    struct cursor list = cursor_from(&image.imports, 0);
    for (unsigned i = 0; i < MOST_IMPORT_TABLES && cursor_left(&list) > 0; i++) {
        struct import_table imports;
        cursor_copy(&list, &imports, sizeof(imports));
        error_destroy(add_stubs(table, &image, imports));
    }
    symbol_table_sort(table);
    return NULL;
}
