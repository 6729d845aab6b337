#include "capture/process/mappings.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/match.h"
#include "capture/process/lines.h"

void mapping_list_deinit(struct mapping_list *list)
{
    vec_deinit(&list->mappings);
    vec_deinit(&list->assemblies);
    buffer_deinit(&list->text);
}

bool is_assembly_path(const char *path)
{
    return glob_match("*.dll", path);
}

/* A line reads "START-END r-xp OFFSET DEVICE INODE PATH". */
struct live_mapping mapping_parse_line(char *line)
{
    char *after_start;
    struct live_mapping live = {.mapping.start = strtoull(line, &after_start, 16)};
    const char *path = skip_words(line, 5);

    live.mapping.end = strtoull(after_start + (*after_start == '-'), NULL, 16);
    live.mapping.file_offset = strtoull(skip_words(line, 2), NULL, 16);
    live.inode = strtoull(skip_words(line, 4), NULL, 10);
    if (glob_match("* (deleted)", path))
        line[strlen(line) - strlen(" (deleted)")] = '\0';

    live.is_code_heap = glob_match("/memfd:doublemapper*", path);
    bool is_file = *path == '/' && !live.is_code_heap;
    live.mapping.path = is_file || strcmp(path, "[vdso]") == 0 ? path : "";
    return live;
}

struct error *mapping_list_parse(struct mapping_list *list)
{
    struct live_mapping image = {0};

    list->mappings.count = list->assemblies.count = 0;
    for_each_line (line, &list->text) {
        const char *rights = skip_words(line, 1);
        struct live_mapping live = mapping_parse_line(line);

        if (live.mapping.file_offset == 0 && live.inode != 0)
            image = live;
        live.image_start = live.inode == image.inode ? image.mapping.start : 0;
        if (live.mapping.file_offset == 0 && is_assembly_path(live.mapping.path))
            TRY(vec_push(&list->assemblies, live));
        if (strnlen(rights, 3) == 3 && rights[2] == 'x')
            TRY(vec_push(&list->mappings, live));
    }
    return NULL;
}

struct error *mapping_list_read(struct mapping_list *list, pid_t pid)
{
    list->mappings.count = list->assemblies.count = 0;
    buffer_clear(&list->text);
    TRY(process_read_file(pid, "maps", &list->text));
    return mapping_list_parse(list);
}

/* All 64-bit processes of one kernel have the same. */
static int copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(*-no-int-to-ptr) */
    CLEANUP(close_fd) int fd = memfd_create("vdso", MFD_CLOEXEC);

    if (!header || fd < 0 ||
        write_all(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) != 0)
        return -1;
    return TAKE_FD(fd);
}

int mapping_open_file(const struct process *process, const struct live_mapping *live)
{
    const struct native_mapping *mapping = &live->mapping;
    CLEANUP(close_fd) int located = -1;
    struct stat status;
    char link[96];

    if (*mapping->path != '/')
        return *mapping->path ? copy_own_vdso() : -1;
    snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->pid,
             mapping->start, mapping->end);
    int fd = open_regular_file(link);
    if (fd >= 0)
        return fd;

    error_destroy(process_open_path(process, mapping->path, &located));
    if (located < 0 || fstat(located, &status) != 0 || status.st_ino != live->inode)
        return -1;
    return reopen_regular_file(located);
}

int mapping_open(const struct process *process, struct live_mapping *live)
{
    struct native_mapping *mapping = &live->mapping;
    int fd = mapping_open_file(process, live);

    if (fd >= 0) {
        elf_identify(fd, 0, mapping->file_offset, &mapping->elf);
    } else if (live->image_start && *mapping->path) {
        CLEANUP(close_fd) int memory = process_open_memory(process->pid);
        elf_identify(memory, live->image_start, mapping->file_offset, &mapping->elf);
    }
    return fd;
}
