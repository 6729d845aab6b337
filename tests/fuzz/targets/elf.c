/* An ELF library or program: its identity, its symbols and their names, and its link to more. */
#include "base/elf_identity.h"
#include "base/file.h"
#include "support/fuzz.h"
#include "symbols/native/demangle.h"
#include "symbols/native/elf_symbols.h"

enum {
    SYMBOLS_NAMED = 64
};

static void read_symbols(int fd, bool is_for_aot_data)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table = {.is_for_aot_data = is_for_aot_data};
    CLEANUP(buffer_deinit) struct buffer name = {0};
    bool has_symtab;

    if (!succeeds(symbol_table_add_elf(&table, fd, &has_symtab)))
        return;
    for (size_t i = 0; i < MIN(table.symbols.count, SYMBOLS_NAMED); i++) {
        const struct native_symbol *symbol = &table.symbols.items[i];
        const struct native_symbol *found = symbol_table_find(&table, symbol->start);
        require(!found || (found->start == symbol->start && found->start < found->end));
        buffer_clear(&name);
        append_demangled(&name, symbol->name);
        require(name.size <= LONGEST_SYMBOL);
    }
    succeeds(symbol_table_add_native_calls(&table, fd));
}

void fuzz(struct cursor input)
{
    CLEANUP(close_fd) int fd = file_of(input);
    CLEANUP(buffer_deinit) struct buffer link = {0};
    struct elf_identity identity;

    elf_identify(fd, 0, 0, &identity);
    elf_build_id_in(input, identity.build_id);
    read_symbols(fd, false);
    read_symbols(fd, true);
    elf_append_debug_link(&link, fd);
    require(!strchr(buffer_string(&link), '/'));
}
