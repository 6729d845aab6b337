/* The functions of one library, or of the kernel, by address. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "clr/native_events.h"

/* Zero-initialised, it is empty. */
struct symbol_table {
    VEC(struct native_symbol) symbols; /* with their names still mangled */
    struct arena names;
};

void symbol_table_deinit(struct symbol_table *table);

/* Adds the functions of an ELF file's .symtab and .dynsym. Says whether it has the first. */
MUST_USE struct error *symbol_table_add_elf(struct symbol_table *table, int fd, bool *has_symtab);

/* Adds those in the text of /proc/kallsyms, which it cuts up. Hidden addresses give none. */
MUST_USE struct error *symbol_table_add_kallsyms(struct symbol_table *table, struct buffer *text);

/* The function that holds the address, or NULL. Of its aliases, the one that people know. */
const struct native_symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* Appends the file name in an ELF file's .gnu_debuglink, if it has one. */
void elf_append_debug_link(struct buffer *out, int fd);

/* Appends the name, and a C++ one as it is written, without parameters. */
void append_demangled(struct buffer *out, const char *name);
