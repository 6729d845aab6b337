#include "symbols/native/elf_sections.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/limits.h"

static bool read_at(const struct elf_sections *sections, uint64_t offset, void *into, size_t size)
{
    return TEMP_FAILURE_RETRY(pread(sections->fd, into, size, (off_t)offset)) == (ssize_t)size;
}

static bool is_readable(const struct elf_sections *sections, uint64_t offset, uint64_t size)
{
    return size > 0 && size <= MAX_ELF_SECTION_SIZE && size <= excess(sections->file_size, offset);
}

/* Numbers that the file's header has no room for are in the first section's. */
static void read_table(struct elf_sections *sections)
{
    const Elf64_Ehdr *header = &sections->header;
    Elf64_Shdr first;

    if (!header->e_shoff || !read_at(sections, header->e_shoff, &first, sizeof(first)))
        return;
    size_t count = header->e_shnum ?: (uint32_t)first.sh_size;
    if (!is_readable(sections, header->e_shoff, count * sizeof(first)))
        return;
    error_destroy(vec_extend_to(&sections->all, count));
    if (sections->all.count < count ||
        !read_at(sections, header->e_shoff, sections->all.items, count * sizeof(first)))
        sections->all.count = 0;
    size_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    sections->names = elf_section_read(sections, elf_section_at(sections, names));
}

struct elf_sections elf_sections_read(int fd)
{
    struct elf_sections sections = {fd};
    struct stat status;
    Elf64_Ehdr header;

    if (fstat(fd, &status) < 0 || !read_at(&sections, 0, &header, sizeof(header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB)
        return sections;
    sections.file_size = (uint64_t)status.st_size;
    sections.header = header;
    read_table(&sections);
    return sections;
}

void elf_sections_deinit(struct elf_sections *sections)
{
    vec_deinit(&sections->all);
    buffer_deinit(&sections->names);
}

const Elf64_Shdr *elf_section_at(const struct elf_sections *sections, size_t index)
{
    return index < sections->all.count ? &sections->all.items[index] : NULL;
}

const Elf64_Shdr *elf_section_named(const struct elf_sections *sections, const char *name)
{
    size_t size = strlen(name) + 1;

    vec_for_each (section, &sections->all) {
        if (size <= excess(sections->names.size, section->sh_name) &&
            memcmp(sections->names.data + section->sh_name, name, size) == 0)
            return section;
    }
    return NULL;
}

struct buffer elf_section_read(const struct elf_sections *sections, const Elf64_Shdr *section)
{
    struct buffer contents = {0};

    if (section && section->sh_type != SHT_NOBITS && !(section->sh_flags & SHF_COMPRESSED) &&
        is_readable(sections, section->sh_offset, section->sh_size) &&
        buffer_reserve(&contents, section->sh_size) &&
        read_at(sections, section->sh_offset, contents.data, section->sh_size))
        contents.size = section->sh_size;
    return contents;
}
