#include "capture/process/native_aot.h"

#include <elf.h>

#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "capture/process/mappings.h"

#define LONGEST_SECTION_NAMES (4 * KB)

/* The compiler puts all managed code into a section of this name, and stripping keeps it. */
static bool has_managed_section(int fd)
{
    static const char wanted[] = "__managedcode";
    Elf64_Ehdr header;
    Elf64_Shdr table;
    char names[LONGEST_SECTION_NAMES];

    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        pread(fd, &table, sizeof(table),
              (off_t)(header.e_shoff + header.e_shstrndx * sizeof(table))) != sizeof(table))
        return false;
    ssize_t size = pread(fd, names, MIN(table.sh_size, sizeof(names)), (off_t)table.sh_offset);
    return size > 0 && memmem(names, (size_t)size, wanted, sizeof(wanted));
}

/* It may also be a library in some other program. Beside CoreCLR, such a one has no socket. */
bool process_is_native_aot(const struct process *process)
{
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};

    error_destroy(mapping_list_read(&list, process->pid));
    vec_for_each (live, &list.mappings) {
        if (live->is_code_heap || ends_with(live->mapping.path, "/libcoreclr.so"))
            return false;
    }
    CLEANUP(close_fd) int program = open_regular_file(proc_path(process->pid, "exe").text);
    if (has_managed_section(program))
        return true;
    vec_for_each (live, &list.mappings) {
        CLEANUP(close_fd) int fd = mapping_open_file(process, live);
        if (has_managed_section(fd))
            return true;
    }
    return false;
}

bool process_has_server_gc(const struct process *process)
{
    return process_find_thread(process->pid, SERVER_GC_THREAD) != 0;
}
