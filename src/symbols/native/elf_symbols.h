/* The functions that an ELF file names, and where it says that more names are. */
#pragma once

#include "symbols/native/symbol_table.h"

/* Adds the functions of its .symtab and .dynsym. Says whether it has the first. */
MUST_USE struct error *symbol_table_add_elf(struct symbol_table *table, int fd, bool *has_symtab);

/* Appends the file name in its .gnu_debuglink, if it has one. */
void elf_append_debug_link(struct buffer *out, int fd);

/* Fills in `native_calls` from a Native AOT executable, for a table that has its symbols. */
MUST_USE struct error *symbol_table_add_native_calls(struct symbol_table *table, int fd);
