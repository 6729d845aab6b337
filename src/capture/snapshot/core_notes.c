#include "capture/snapshot/core_notes.h"

#include <elf.h>
#include <stdio.h>
#include <sys/procfs.h>

static void pad(struct buffer *notes)
{
    buffer_repeat(notes, 0, -notes->size % sizeof(Elf64_Word));
}

static void append_note(struct buffer *notes, uint32_t type, const void *bytes, size_t size)
{
    static const char owner[] = "CORE";
    const Elf64_Nhdr header = {sizeof(owner), (Elf64_Word)size, type};

    buffer_append(notes, &header, sizeof(header));
    buffer_append(notes, owner, sizeof(owner));
    pad(notes);
    buffer_append(notes, bytes, size);
    pad(notes);
}

/* A count and the page size, then three numbers for each mapping, and then their paths. */
static void append_files(const struct memory *memory, struct buffer *notes)
{
    CLEANUP(buffer_deinit) struct buffer table = {0}, paths = {0};
    uint64_t page = (uint64_t)getpagesize(), count = 0;

    vec_for_each (mapping, &memory->mappings)
        count += *mapping->path != '\0';
    buffer_append(&table, (uint64_t[]){count, page}, 2 * sizeof(uint64_t));
    vec_for_each (mapping, &memory->mappings) {
        const uint64_t entry[] = {mapping->start, mapping->end, mapping->file_offset / page};
        if (!*mapping->path)
            continue;
        buffer_append(&table, entry, sizeof(entry));
        buffer_append(&paths, mapping->path, strlen(mapping->path) + 1);
    }
    buffer_append(&table, paths.data, paths.size);
    append_note(notes, NT_FILE, table.data, table.size);
    notes->failed |= table.failed || paths.failed;
}

void core_notes_append(const struct memory *memory, pid_t pid, const struct buffer *auxv,
                       struct buffer *notes)
{
    struct elf_prpsinfo process = {.pr_sname = 'R', .pr_pid = pid};

    snprintf(process.pr_fname, sizeof(process.pr_fname), "%s", memory->process_name ?: "");
    snprintf(process.pr_psargs, sizeof(process.pr_psargs), "%s", memory->process_name ?: "");
    append_note(notes, NT_PRPSINFO, &process, sizeof(process));
    append_note(notes, NT_AUXV, auxv->data, auxv->size);
    append_files(memory, notes);

    /* The runtime is suspended, and so has saved what it needs of the registers on each stack. */
    vec_for_each (thread, &memory->threads) {
        const struct elf_prstatus status = {.pr_pid = (pid_t)thread->tid};
        append_note(notes, NT_PRSTATUS, &status, sizeof(status));
    }
}
