/* A portable PDB, or an assembly with its embedded PDB, its static fields and its native code. */
#include "symbols/ecma/pdb.h"

#include "support/fuzz.h"
#include "symbols/ecma/assembly.h"
#include "symbols/ecma/pe.h"
#include "symbols/native/precompiled.h"
#include "symbols/precompiled_maps.h"

enum {
    METHODS_ASKED = 32
};

static void find_lines(struct pdb *pdb)
{
    static const uint32_t il_offsets[] = {0, 9, 300, ANY_IL_OFFSET};
    CLEANUP(buffer_deinit) struct buffer file = {0};
    struct ecma_metadata own;

    if (!succeeds(ecma_parse(&own, pdb->bytes.data, pdb->bytes.size)))
        return;
    struct pdb_id id = pdb_id_take(&own.pdb);
    if (!succeeds(pdb_parse(pdb, &id)))
        return;
    for (uint32_t row = 0; row < METHODS_ASKED; row++) {
        for (size_t i = 0; i < ARRAY_SIZE(il_offsets); i++) {
            buffer_clear(&file);
            uint32_t line = pdb_find_line(pdb, MD_METHOD_DEF << 24 | row, il_offsets[i], &file);
            require(line > 0 || file.size == 0);
        }
    }
}

static void name_declarations(int fd)
{
    CLEANUP(assembly_deinit) struct assembly assembly = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};

    if (!succeeds(assembly_read(&assembly, fd)))
        return;
    for (struct static_field field = {0}; assembly_next_static(&assembly, &field);) {
        buffer_clear(&name);
        assembly_append_type(&assembly, field.type, &name);
        buffer_puts(&name, field.name);
    }
}

static void map_precompiled(const struct pe_file *pe)
{
    CLEANUP(precompiled_maps_deinit) struct precompiled_maps maps = {0};
    uint32_t il_offset;

    succeeds(precompiled_maps_read_composite(&maps, pe->fd, "App"));
    if (!succeeds(precompiled_maps_read(&maps, pe)))
        return;
    for (uint32_t row = 0; row < METHODS_ASKED; row++)
        precompiled_maps_find(&maps, MD_METHOD_DEF << 24 | row, row, &il_offset);
}

static void read_assembly(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);
    CLEANUP(symbol_table_deinit) struct symbol_table table = {0};
    CLEANUP(pdb_deinit) struct pdb pdb = {0};
    struct pe_file pe;

    if (!succeeds(pe_open(&pe, fd)))
        return;
    if (pe.embedded_pdb_size > 0 && succeeds(pe_read_embedded_pdb(&pe, &pdb.bytes)))
        find_lines(&pdb);
    name_declarations(fd);
    map_precompiled(&pe);
    succeeds(symbol_table_add_precompiled(&table, fd));
}

void fuzz(struct cursor input)
{
    /* A buffer that grew would have room to spare, in which ASan sees nothing. */
    size_t size = cursor_left(&input);
    CLEANUP(pdb_deinit) struct pdb pdb = {.bytes = {malloc(size + 1), size, size}};

    memcpy(pdb.bytes.data, input.at, size);
    find_lines(&pdb);
    read_assembly(input);
}
