/* The sections of a 64-bit ELF file. One that is missing, damaged or absurdly large is empty. */
#pragma once

#include <elf.h>

#include "base/buffer.h"
#include "base/vec.h"

struct elf_sections {
    int fd; /* borrowed */
    uint64_t file_size;
    Elf64_Ehdr header; /* all zero if it is no such file */
    VEC(Elf64_Shdr) all;
    struct buffer names;
};

struct elf_sections elf_sections_read(int fd);
void elf_sections_deinit(struct elf_sections *sections);

/* These two give NULL if there is none. */
const Elf64_Shdr *elf_section_at(const struct elf_sections *sections, size_t index);
const Elf64_Shdr *elf_section_named(const struct elf_sections *sections, const char *name);

/* The contents of a section, which may be NULL, for buffer_deinit(). */
struct buffer elf_section_read(const struct elf_sections *sections, const Elf64_Shdr *section);
