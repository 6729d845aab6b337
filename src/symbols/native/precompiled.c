#include "symbols/native/precompiled.h"

#include "symbols/ecma/assembly.h"
#include "symbols/ecma/ready_to_run.h"

#define RESUMPTION_STUB "[async resumption]"

enum {
    MACHINE_LINUX_X86_64 = 0xfd1d,
    MACHINE_LINUX_ARM64 = 0xd11d,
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
    struct buffer name;
};

static void image_deinit(struct image *image)
{
    assembly_deinit(&image->assembly);
    buffer_deinit(&image->imports);
    buffer_deinit(&image->functions);
    buffer_deinit(&image->entry_points);
    buffer_deinit(&image->name);
}

/* For arm64 the table has no ends, so a function reaches to the next, and the last is empty. */
static struct error *widen_functions(struct image *image)
{
    CLEANUP(buffer_deinit)
    struct buffer pairs = TAKE_AND_RESET(image->functions, (struct buffer){0});

    for (struct cursor at = r2r_cursor_at(&pairs, 0); cursor_left(&at) > 0 && !at.overrun;) {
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
    const struct pe_file *pe = &image->pe;
    unsigned version;

    if (pe->machine != MACHINE_LINUX_X86_64 && pe->machine != MACHINE_LINUX_ARM64)
        return NULL;
    TRY(r2r_read_section(pe, R2R_IMPORTS, &image->imports, &version));
    TRY(r2r_read_section(pe, R2R_ENTRY_POINTS, &image->entry_points, &version));
    TRY(r2r_read_section(pe, R2R_FUNCTIONS, &image->functions, &version));
    return pe->machine == MACHINE_LINUX_ARM64 ? widen_functions(image) : NULL;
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
    struct function function;
    uint32_t number;

    if (!r2r_find_function(&image->entry_points, row, &number))
        return false;
    struct cursor at = r2r_cursor_at(&image->functions, number * sizeof(function));
    cursor_copy(&at, &function, sizeof(function));
    return !at.overrun && locate(image, function, symbol);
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
    for (struct cursor at = r2r_cursor_at(&list, 0); cursor_left(&at) > 0;) {
        uint32_t address = cursor_u32(&at);
        lowest = MIN(lowest, address);
        highest = MAX(highest, address);
    }
    TRY(pe_read(&image->pe, (struct pe_range){lowest, highest - lowest + FIXUP_SIZE}, &fixups));
    for (struct cursor at = r2r_cursor_at(&list, 0); cursor_left(&at) > 0;) {
        struct cursor fixup = r2r_cursor_at(&fixups, cursor_u32(&at) - lowest);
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
    for (uint32_t row = 1; row <= metadata->tables[MD_METHOD_DEF].count; row++) {
        if (!find_code(&image, row, &symbol))
            continue;
        buffer_clear(&image.name);
        assembly_append_method(&image.assembly, row, &image.name);
        TRY_ALLOC(symbol.name = arena_string(&table->names, buffer_string(&image.name)));
        TRY(vec_push(&table->symbols, symbol));
    }
    struct cursor list = r2r_cursor_at(&image.imports, 0);
    for (unsigned i = 0; i < MOST_IMPORT_TABLES && cursor_left(&list) > 0; i++) {
        struct import_table imports;
        cursor_copy(&list, &imports, sizeof(imports));
        error_destroy(add_stubs(table, &image, imports));
    }
    symbol_table_sort(table);
    return NULL;
}
