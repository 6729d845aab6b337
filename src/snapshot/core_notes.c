#include "snapshot/core_notes.h"

#include <elf.h>

#include "base/limits.h"

/* In prstatus and prpsinfo, as every 64-bit Linux has them. */
enum {
    STATUS_SIGNAL = 12,
    STATUS_TID = 32,
    STATUS_REGISTERS = 112,
    INFO_PID = 24,
    INFO_NAME = 40,
    INFO_NAME_SIZE = 16,
};

static struct error *read_thread(struct cursor note, struct memory *memory)
{
    const uint8_t *status = cursor_take(&note, STATUS_REGISTERS);
    struct memory_thread thread = {0};

    TRY(cursor_check(&note, "the note of a thread"));
    thread.tid = load_u32(status + STATUS_TID);
    cursor_copy(&note, thread.registers, MIN(cursor_left(&note), sizeof(thread.registers)));
    TRY(vec_push(&memory->threads, thread));
    /* The kernel lists the thread that had the signal first, but createdump may only mark it. */
    if (!memory->signal && (memory->signal = load_u16(status + STATUS_SIGNAL)))
        *vec_last(&memory->threads) = TAKE_AND_RESET(memory->threads.items[0], thread);
    return NULL;
}

static struct error *read_process(struct cursor note, struct memory *memory)
{
    const uint8_t *info = cursor_take(&note, INFO_NAME + INFO_NAME_SIZE);

    TRY(cursor_check(&note, "the note of the process"));
    memory->pid = load_i32(info + INFO_PID);
    TRY_ALLOC(memory->process_name = arena_copy(&memory->texts, info + INFO_NAME, INFO_NAME_SIZE));
    return NULL;
}

static struct error *read_files(struct cursor note, struct memory *memory)
{
    uint64_t count = cursor_u64(&note);
    uint64_t page_size = cursor_u64(&note);

    TRY(check_limit(MAX_CORE_SEGMENTS, count));
    struct cursor ranges = cursor_slice(&note, count * 3 * sizeof(uint64_t));
    while (cursor_left(&ranges) > 0 && !note.overrun) {
        struct memory_mapping mapping = {.start = cursor_u64(&ranges)};
        mapping.end = cursor_u64(&ranges);
        mapping.file_offset = cursor_u64(&ranges) * page_size;
        TRY_ALLOC(mapping.path = arena_string(&memory->texts, cursor_string(&note)));
        TRY(check_limit(MAX_PATH_SIZE, strlen(mapping.path)));
        if (mapping.start < mapping.end)
            TRY(vec_push(&memory->mappings, mapping));
    }
    return cursor_check(&note, "the list of mapped files");
}

static uint64_t find_entry_point(struct cursor vector)
{
    while (cursor_left(&vector) > 0) {
        uint64_t key = cursor_u64(&vector);
        uint64_t value = cursor_u64(&vector);
        if (key == AT_ENTRY)
            return value;
    }
    return 0;
}

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
    struct cursor part = cursor_slice(notes, size);

    cursor_take(notes, MIN(-size % sizeof(uint32_t), cursor_left(notes)));
    return part;
}

struct error *core_read_notes(struct cursor notes, struct memory *memory)
{
    uint64_t entry_point = 0;

    while (cursor_left(&notes) >= sizeof(Elf64_Nhdr)) {
        Elf64_Nhdr header;
        cursor_copy(&notes, &header, sizeof(header));
        struct cursor owner = take_padded(&notes, header.n_namesz);
        struct cursor note = take_padded(&notes, header.n_descsz);

        if (notes.overrun || strcmp(cursor_string(&owner), "CORE") != 0)
            continue;
        if (header.n_type == NT_PRSTATUS)
            TRY(read_thread(note, memory));
        else if (header.n_type == NT_PRPSINFO)
            TRY(read_process(note, memory));
        else if (header.n_type == NT_FILE)
            TRY(read_files(note, memory));
        else if (header.n_type == NT_AUXV)
            entry_point = find_entry_point(note);
    }
    vec_for_each (mapping, &memory->mappings) {
        if (entry_point >= mapping->start && entry_point < mapping->end)
            memory->executable = mapping->path;
    }
    return cursor_check(&notes, "a note");
}
