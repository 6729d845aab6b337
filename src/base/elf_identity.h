/* What tells one build of an ELF file from every other, and where its code lies. */
#pragma once

#include "base/cursor.h"

enum {
    LONGEST_BUILD_ID = 64
};

struct elf_identity {
    char build_id[2 * LONGEST_BUILD_ID + 1]; /* in lower-case hexadecimal; "" if it has none */
    uint64_t segment_address;                /* p_vaddr and p_offset of one executable segment */
    uint64_t segment_offset;
};

/*
 * Reads the headers of the 64-bit image that starts at `base` in a file, or in a process's memory.
 * The segment is the one that a mapping of `mapped_offset` shows. False if it is no such image.
 */
bool elf_identify(int fd, uint64_t base, uint64_t mapped_offset, struct elf_identity *identity);

/* The build id alone, from the first bytes of an image. It is left as it is if they have none. */
void elf_build_id_in(struct cursor start, char build_id[2 * LONGEST_BUILD_ID + 1]);
