#include "segments.h"

const ElfW(Phdr) * segment_with(const struct dl_phdr_info *library, uintptr_t address)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (library->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const ElfW(Phdr) * segment_of_type(const struct dl_phdr_info *library, uint32_t type)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == type)
            return &library->dlpi_phdr[i];
    }
    return NULL;
}

struct cursor memory_from(const struct dl_phdr_info *library, uintptr_t address)
{
    const ElfW(Phdr) *segment = segment_with(library, address);

    if (!segment || !(segment->p_flags & PF_R))
        return cursor_over(NULL, 0);
    return cursor_over((const void *)address, /* NOLINT(*-no-int-to-ptr) */
                       library->dlpi_addr + segment->p_vaddr + segment->p_memsz - address);
}
