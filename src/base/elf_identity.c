#include "base/elf_identity.h"

#include <elf.h>
#include <stdio.h>

enum {
    MOST_SEGMENTS = 64,
    LONGEST_NOTES = 4096
};

static bool read_at(int fd, uint64_t offset, void *into, size_t size)
{
    return offset <= INT64_MAX && pread(fd, into, size, (off_t)offset) == (ssize_t)size;
}

static void skip_padding(struct cursor *notes, unsigned alignment)
{
    cursor_take(notes, MIN(-cursor_offset(notes) % alignment, cursor_left(notes)));
}

static void find_build_id(struct cursor notes, unsigned alignment, char *build_id)
{
    while (cursor_left(&notes) > 0) {
        Elf64_Nhdr note;
        cursor_copy(&notes, &note, sizeof(note));
        const uint8_t *owner = cursor_take(&notes, note.n_namesz);
        skip_padding(&notes, alignment);
        const uint8_t *id = cursor_take(&notes, note.n_descsz);
        skip_padding(&notes, alignment);

        if (!owner || !id || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof("GNU") ||
            memcmp(owner, "GNU", sizeof("GNU")) != 0 || note.n_descsz > LONGEST_BUILD_ID)
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            snprintf(build_id + 2 * i, sizeof("ff"), "%02x", id[i]);
        return;
    }
}

bool elf_identify(int fd, uint64_t base, uint64_t mapped_offset, struct elf_identity *identity)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    bool has_segment = false;

    *identity = (struct elf_identity){0};
    if (!read_at(fd, base, &header, sizeof(header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !read_at(fd, base + header.e_phoff, segments, header.e_phnum * sizeof(*segments)))
        return false;

    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        uint8_t notes[LONGEST_NOTES];
        size_t size = MIN(segment->p_filesz, sizeof(notes));

        /* Notes lie in the first segment, so their offset holds in memory too. */
        if (segment->p_type == PT_NOTE && !*identity->build_id &&
            read_at(fd, base + segment->p_offset, notes, size))
            find_build_id(cursor_over(notes, size), segment->p_align == 8 ? 8 : 4,
                          identity->build_id);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && !has_segment &&
            mapped_offset < segment->p_offset + segment->p_filesz) {
            identity->segment_address = segment->p_vaddr;
            identity->segment_offset = segment->p_offset;
            has_segment = true;
        }
    }
    return true;
}

void elf_build_id_in(struct cursor start, char build_id[2 * LONGEST_BUILD_ID + 1])
{
    struct cursor segments = start;
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    cursor_copy(&segments, &header, sizeof(header));
    cursor_take(&segments, header.e_phoff - sizeof(header));
    for (size_t i = 0; i < header.e_phnum && !segments.overrun && !*build_id; i++) {
        struct cursor notes = start;
        cursor_copy(&segments, &segment, sizeof(segment));
        cursor_take(&notes, segment.p_offset);
        if (segment.p_type == PT_NOTE)
            find_build_id(cursor_slice(&notes, segment.p_filesz), segment.p_align == 8 ? 8 : 4,
                          build_id);
    }
}
