#include "snapshot/core.h"

#include <elf.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"
#include "snapshot/core_notes.h"

#if defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

enum {
    PAGE = 4096
};

struct core {
    struct memory memory;
    struct stream *stream;
    VEC(Elf64_Phdr) segments; /* those of PT_LOAD, by address */
    const struct words *directories;
    const char *open_path; /* of the mapped file that was last read */
    int open_file;
};

static struct core *core_of(struct memory *memory)
{
    return CONTAINER_OF(memory, struct core, memory);
}

static struct error *read_at(struct core *core, uint64_t offset, void *into, size_t size,
                             size_t *got)
{
    *got = 0;
    TRY(core->stream->seek(core->stream, offset));
    for (size_t count = 1; count > 0 && *got < size; *got += count)
        TRY(core->stream->read(core->stream, (char *)into + *got, size - *got, &count));
    return NULL;
}

/* The first that has bytes at or after the address, or NULL. */
static const Elf64_Phdr *next_segment(const struct core *core, uint64_t address)
{
    size_t low = 0;

    for (size_t high = core->segments.count; low < high;) {
        size_t middle = (low + high) / 2;
        const Elf64_Phdr *segment = &core->segments.items[middle];
        if (segment->p_vaddr + segment->p_filesz <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < core->segments.count ? &core->segments.items[low] : NULL;
}

static int open_mapped_file(const struct core *core, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer other = {0};
    int fd = -1;

    for (size_t i = 0; fd < 0 && core->directories && i < core->directories->count; i++) {
        buffer_clear(&other);
        buffer_printf(&other, "%s/%s", core->directories->items[i], path_base_name(path));
        fd = open_regular_file(buffer_string(&other));
    }
    return fd < 0 && is_local_path(path) ? open_regular_file(path) : fd;
}

/* The kernel and gcore leave out what a file has. Its last page is mapped whole. */
static size_t read_mapped_file(struct core *core, uint64_t address, void *into, size_t size)
{
    const struct memory_mapping *mapping = memory_find_mapping(&core->memory, address);

    if (!mapping || !*mapping->path || ends_with(mapping->path, DELETED_FILE))
        return 0;
    if (!core->open_path || strcmp(core->open_path, mapping->path) != 0) {
        close_fd(&core->open_file);
        core->open_path = mapping->path;
        core->open_file = open_mapped_file(core, mapping->path);
    }
    if (core->open_file < 0 && !core->memory.missing_file)
        core->memory.missing_file = mapping->path;

    size = MIN(size, mapping->end - address);
    ssize_t count = pread(core->open_file, into, size,
                          (off_t)(mapping->file_offset + (address - mapping->start)));
    if (count <= 0)
        return 0;
    size_t padding = MIN(-(address + count) % PAGE, size - count);
    memset((char *)into + count, 0, padding);
    return count + padding;
}

static struct error *read_part(struct core *core, uint64_t address, void *into, size_t size,
                               size_t *got)
{
    const Elf64_Phdr *segment = next_segment(core, address);

    if (!segment || address < segment->p_vaddr) {
        *got = read_mapped_file(core, address, into,
                                segment ? MIN(size, segment->p_vaddr - address) : size);
        return NULL;
    }
    uint64_t offset = address - segment->p_vaddr;
    return read_at(core, segment->p_offset + offset, into, MIN(size, segment->p_filesz - offset),
                   got);
}

static struct error *core_read(struct memory *memory, uint64_t address, void *into, size_t size,
                               size_t *got)
{
    for (size_t count = 1; count > 0 && *got < size; *got += count)
        TRY(read_part(core_of(memory), address + *got, (char *)into + *got, size - *got, &count));
    return NULL;
}

static void core_destroy(struct memory *memory)
{
    struct core *core = core_of(memory);

    vec_deinit(&core->segments);
    close_fd(&core->open_file);
    free(core);
}

static const struct memory_operations operations = {core_read, .destroy = core_destroy};

static struct error *damaged(const char *what)
{
    return error_new("the core is damaged: %s", what);
}

static struct error *cut_short(const char *where)
{
    return error_hint(error_of_kind(ERROR_TRUNCATED, "the core is cut short, %s", where),
                      "The disk may have been full, or 'ulimit -c' too low.");
}

static struct error *read_whole(struct core *core, uint64_t offset, void *into, size_t size)
{
    size_t got = 0;

    if (offset <= INT64_MAX / 2)
        TRY(read_at(core, offset, into, size, &got));
    return got == size ? NULL : cut_short("before the lists of its memory and threads");
}

static struct error *read_header(struct core *core, Elf64_Ehdr *header, uint64_t *count)
{
    Elf64_Shdr section;

    TRY(read_whole(core, 0, header, sizeof(*header)));
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != OWN_MACHINE)
        return error_hint(error_new("the core is of another kind of processor"),
                          "Read it with clrlens on one of that kind: x86-64 or arm64.");
    if (header->e_phentsize != sizeof(Elf64_Phdr))
        return damaged("its segments have the wrong size");
    *count = header->e_phnum;
    if (header->e_phnum == PN_XNUM) {
        TRY(read_whole(core, header->e_shoff, &section, sizeof(section)));
        *count = section.sh_info;
    }
    return check_limit(MAX_CORE_SEGMENTS, *count);
}

static struct error *read_notes(struct core *core, const Elf64_Phdr *segment)
{
    CLEANUP(free_pointer) void *notes = NULL;
    uint8_t last;

    if (segment->p_filesz == 0)
        return NULL;
    TRY(check_limit(MAX_CORE_NOTES_SIZE, segment->p_filesz));
    TRY(read_whole(core, segment->p_offset + segment->p_filesz - 1, &last, sizeof(last)));
    TRY_ALLOC(notes = malloc(segment->p_filesz));
    TRY(read_whole(core, segment->p_offset, notes, segment->p_filesz));
    return error_context(
        core_read_notes(cursor_at_offset(notes, segment->p_filesz, segment->p_offset),
                        &core->memory),
        "the core is damaged");
}

/* No byte of the file serves twice, so that a small one cannot stand for endless memory. */
static struct error *read_segments(struct core *core)
{
    Elf64_Phdr segment, notes = {0};
    Elf64_Ehdr header;
    uint64_t count = 0, end = 0;
    uint8_t last;
    size_t got = 1;

    TRY(read_header(core, &header, &count));
    for (uint64_t i = 0; i < count; i++) {
        TRY(read_whole(core, header.e_phoff + i * sizeof(segment), &segment, sizeof(segment)));
        if (segment.p_type == PT_NOTE && notes.p_filesz == 0)
            notes = segment;
        if (segment.p_type != PT_LOAD || segment.p_memsz == 0)
            continue;
        if (segment.p_filesz > segment.p_memsz || segment.p_memsz > UINT64_MAX - segment.p_vaddr ||
            (segment.p_filesz | segment.p_offset) > INT64_MAX / 2 ||
            (segment.p_filesz > 0 && segment.p_offset < end))
            return damaged("a segment lies outside the file, or in another");
        end = segment.p_filesz > 0 ? segment.p_offset + segment.p_filesz : end;
        TRY(vec_push(&core->segments, segment));
    }
    if (end > 0)
        TRY(read_at(core, end - 1, &last, sizeof(last), &got));
    core->memory.why_incomplete = got == 0 ? "the core is cut short" : NULL;
    return read_notes(core, &notes);
}

static int compare_segments(const void *left, const void *right)
{
    return COMPARE(((const Elf64_Phdr *)left)->p_vaddr, ((const Elf64_Phdr *)right)->p_vaddr);
}

static int compare_mappings(const void *left, const void *right)
{
    const struct memory_mapping *a = left;
    const struct memory_mapping *b = right;

    return COMPARE(a->start, b->start);
}

/* The notes list only files, and the segments tell the rest. */
static struct error *complete_mappings(struct core *core)
{
    CLEANUP(vec_deinit) VEC(struct memory_mapping) anonymous = {0};
    struct memory *memory = &core->memory;
    size_t next = 0;

    vec_sort(&memory->mappings, compare_mappings);
    vec_for_each (segment, &core->segments) {
        uint64_t start = segment->p_vaddr;
        uint64_t end = start + segment->p_memsz;
        while (start < end) {
            while (next < memory->mappings.count && memory->mappings.items[next].end <= start)
                next++;
            struct memory_mapping *file =
                next < memory->mappings.count ? &memory->mappings.items[next] : NULL;
            if (file && file->start <= start) {
                file->access |= segment->p_flags;
                start = file->end;
                continue;
            }
            uint64_t until = file ? MIN(end, file->start) : end;
            TRY(vec_push(&anonymous,
                         (struct memory_mapping){start, until, 0, "", segment->p_flags}));
            start = until;
        }
    }
    TRY(vec_append(&memory->mappings, anonymous.items, anonymous.count));
    vec_sort(&memory->mappings, compare_mappings);
    return NULL;
}

static void drop_empty_segments(struct core *core)
{
    size_t kept = 0;

    vec_for_each (segment, &core->segments) {
        if (segment->p_filesz > 0)
            core->segments.items[kept++] = *segment;
    }
    core->segments.count = kept;
}

struct error *core_open(struct stream *stream, const struct words *directories,
                        struct memory **memory)
{
    CLEANUP(memory_cleanup) struct memory *made = NULL;
    struct core *core;

    TRY_ALLOC(core = malloc(sizeof(*core)));
    *core = (struct core){
        {&operations, .format = "ELF core"}, stream, .directories = directories, .open_file = -1};
    made = &core->memory;
    TRY(read_segments(core));
    vec_sort(&core->segments, compare_segments);
    TRY(complete_mappings(core));
    drop_empty_segments(core);
    *memory = TAKE(made);
    return NULL;
}
