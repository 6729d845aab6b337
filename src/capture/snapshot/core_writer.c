#include "capture/snapshot/core_writer.h"

#include <elf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/match.h"
#include "capture/process/lines.h"
#include "capture/process/mappings.h"
#include "capture/snapshot/core_notes.h"
#include "capture/snapshot/layout.h"

#define PIECE_SIZE MB
#define SMALLEST_PAGE (4 * KB)
#define PROGRESS_INTERVAL (100 * MILLISECOND)

/* Of an entry in /proc/PID/pagemap. */
#define PAGE_IS_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

extern const Elf64_Ehdr __ehdr_start; /* NOLINT(bugprone-reserved-identifier,cert-dcl*): ours */

struct core_writer {
    struct forked_memory *forked;
    struct observer *observer;
    struct outfile *file;
    size_t page;
    VEC(Elf64_Phdr) segments; /* the notes, and then one for each mapping that can be read */
    char *piece;              /* starts on a page, to which the kernel copies fastest */
    uint64_t offset;          /* in the file, with the hole that is still to be made */
    uint64_t hole;
    int64_t next_progress;
};

static void core_writer_deinit(struct core_writer *writer)
{
    vec_deinit(&writer->segments);
    free(writer->piece);
}

static bool is_code(const struct memory *memory, const char *path)
{
    return is_assembly_path(path) || glob_match("*.so", path) || glob_match("*.so.*", path) ||
           strcmp(path, memory->executable ?: "") == 0;
}

/* `flags` is the mapping's line "VmFlags: rd wr ...". Shared memory is not frozen by a fork. */
static bool is_kept(const struct memory *memory, const struct memory_mapping *mapping,
                    const char *flags)
{
    if (strstr(flags, " dd") || strstr(flags, " io") || strstr(flags, " pf"))
        return false;
    if (is_code(memory, mapping->path))
        return true;
    return !strstr(flags, " ms") && (!*mapping->path || mapping->access & PF_W);
}

static struct error *choose_segments(struct core_writer *writer)
{
    CLEANUP(buffer_deinit) struct buffer smaps = {0};
    const struct memory *memory = &writer->forked->memory;
    const struct memory_mapping *mapping = NULL;

    TRY(read_passed_file(writer->forked->files[SNAPSHOT_SMAPS], &smaps));
    TRY(forked_memory_check(writer->forked));
    TRY(vec_push(&writer->segments, (Elf64_Phdr){PT_NOTE, .p_align = sizeof(Elf64_Word)}));
    for_each_line (line, &smaps) {
        char *end;
        uint64_t start = strtoull(line, &end, 16);
        if (*end == '-')
            mapping = memory_find_mapping(memory, start);
        if (!starts_with(line, "VmFlags:") || !mapping || !(mapping->access & PF_R))
            continue;
        uint64_t size = mapping->end - mapping->start;
        TRY(vec_push(&writer->segments,
                     (Elf64_Phdr){PT_LOAD, mapping->access, .p_vaddr = mapping->start,
                                  .p_filesz = is_kept(memory, mapping, line) ? size : 0,
                                  .p_memsz = size, .p_align = writer->page}));
    }
    if (writer->segments.count >= PN_XNUM)
        return error_new("%s has %zu mappings, and a core holds fewer than %d",
                         writer->forked->label, writer->segments.count, PN_XNUM);
    return NULL;
}

static void skip(struct core_writer *writer, uint64_t size)
{
    writer->hole += size;
    writer->offset += size;
}

/* Only a file that we have made can have holes. */
static struct error *make_hole(struct core_writer *writer)
{
    static const char zeroes[64 * KB];
    struct outfile *file = writer->file;

    if (writer->hole > 0 && file->target) {
        TRY(outfile_flush(file));
        if (lseek(file->fd, (off_t)TAKE_AND_RESET(writer->hole, 0), SEEK_CUR) < 0)
            return error_os(errno, "cannot write %s", file->path);
    }
    for (size_t size; (size = MIN(writer->hole, sizeof(zeroes))) > 0; writer->hole -= size)
        TRY(outfile_write(file, zeroes, size));
    return NULL;
}

static struct error *put(struct core_writer *writer, const void *bytes, size_t size)
{
    TRY(make_hole(writer));
    writer->offset += size;
    return outfile_write(writer->file, bytes, size);
}

static struct error *write_headers(struct core_writer *writer, const struct buffer *notes)
{
    Elf64_Phdr *segments = writer->segments.items;
    size_t count = writer->segments.count;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = __ehdr_start.e_machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(header),
        .e_ehsize = sizeof(header),
        .e_phentsize = sizeof(*segments),
        .e_phnum = (Elf64_Half)count,
    };
    uint64_t offset = sizeof(header) + count * sizeof(*segments);

    segments->p_filesz = notes->size;
    vec_for_each (segment, &writer->segments) {
        segment->p_offset = offset + -offset % segment->p_align;
        offset = segment->p_offset + segment->p_filesz;
    }
    TRY(put(writer, &header, sizeof(header)));
    TRY(put(writer, segments, count * sizeof(*segments)));
    return put(writer, notes->data, notes->size);
}

static bool is_zero(const char *page, size_t size)
{
    return page[0] == 0 && memcmp(page, page + 1, size - 1) == 0;
}

/* What cannot be read, as beyond the end of a mapped file, is left zero. */
static struct error *copy_pages(struct core_writer *writer, uint64_t address, size_t size)
{
    const char *bytes = writer->piece;
    size_t got;

    TRY(memory_read(&writer->forked->memory, address, writer->piece, size, &got));
    got -= got % writer->page;
    for (size_t start = 0, end = 0; start < got; start = end) {
        bool is_hole = is_zero(bytes + start, writer->page);
        while (end < got && is_zero(bytes + end, writer->page) == is_hole)
            end += writer->page;
        if (is_hole)
            skip(writer, end - start);
        else
            TRY(put(writer, bytes + start, end - start));
    }
    skip(writer, size - got);
    return NULL;
}

/* Most of each stack was never touched, and reading it would cost the copy page tables. */
static struct error *copy_touched_pages(struct core_writer *writer, uint64_t address, size_t size)
{
    uint64_t entries[PIECE_SIZE / SMALLEST_PAGE];
    size_t page = writer->page, count = size / page;

    if (pread(writer->forked->files[SNAPSHOT_PAGEMAP], entries, count * sizeof(*entries),
              (off_t)(address / page * sizeof(*entries))) != (ssize_t)(count * sizeof(*entries)))
        return copy_pages(writer, address, size);
    for (size_t start = 0, end = 0; start < count; start = end) {
        bool is_touched = entries[start] & PAGE_IS_PRESENT_OR_SWAPPED;
        while (end < count && (bool)(entries[end] & PAGE_IS_PRESENT_OR_SWAPPED) == is_touched)
            end++;
        if (is_touched)
            TRY(copy_pages(writer, address + start * page, (end - start) * page));
        else
            skip(writer, (end - start) * page);
    }
    return NULL;
}

static void show_progress(struct core_writer *writer)
{
    if (clock_monotonic() < writer->next_progress)
        return;
    writer->next_progress = deadline_after(PROGRESS_INTERVAL);
    notify(writer->observer, NOTICE_PROGRESS, "Written %s",
           human_bytes(writer->file->written).text);
}

static struct error *write_segment(struct core_writer *writer, const Elf64_Phdr *segment)
{
    struct memory *memory = &writer->forked->memory;
    /* The kernel's vDSO has no file either, but its pages are there untouched. */
    bool is_anonymous =
        !*memory_find_mapping(memory, segment->p_vaddr)->path && segment->p_flags & PF_W;

    skip(writer, segment->p_offset - writer->offset);
    for (uint64_t done = 0; done < segment->p_filesz; done += PIECE_SIZE) {
        uint64_t address = segment->p_vaddr + done;
        size_t size = MIN(segment->p_filesz - done, PIECE_SIZE);

        TRY(observer_check(writer->observer));
        TRY((is_anonymous ? copy_touched_pages : copy_pages)(writer, address, size));
        memory_release(memory, address, address + size);
        show_progress(writer);
    }
    return NULL;
}

/* A file does not end with a hole unless something follows it. */
static struct error *finish(struct core_writer *writer)
{
    if (writer->hole == 0)
        return NULL;
    writer->hole--;
    return put(writer, "", 1);
}

struct error *core_write(struct forked_memory *forked, struct observer *observer,
                         struct outfile *file)
{
    CLEANUP(core_writer_deinit)
    struct core_writer writer = {forked, observer, file, (size_t)getpagesize()};
    CLEANUP(buffer_deinit) struct buffer auxv = {0}, notes = {0};

    TRY_ALLOC(writer.piece = valloc(PIECE_SIZE));
    TRY(choose_segments(&writer));
    TRY(read_passed_file(forked->files[SNAPSHOT_AUXV], &auxv));
    core_notes_append(&forked->memory, forked->inner_pid, &auxv, &notes);
    TRY(buffer_check(&notes));
    TRY(write_headers(&writer, &notes));
    for (size_t i = 1; i < writer.segments.count; i++)
        TRY(write_segment(&writer, &writer.segments.items[i]));
    TRY(forked_memory_check(forked));
    return finish(&writer);
}
