#include "capture/snapshot/layout.h"

#include <elf.h>
#include <limits.h>

#include "base/file.h"
#include "base/map.h"
#include "base/units.h"
#include "capture/process/lines.h"
#include "capture/process/mappings.h"
#include "capture/process/program.h"
#include "capture/process/smaps.h"

struct error *read_passed_file(int fd, struct buffer *contents)
{
    return read_descriptor(fd, "a file of the copy", MAX_PROC_FILE, contents);
}

static struct error *add_mapping(struct memory *memory, char *line)
{
    struct native_mapping parsed = mapping_parse_line(line).mapping;
    struct memory_mapping mapping = {parsed.start, parsed.end, parsed.file_offset, "",
                                     access_of_rights(skip_words(line, 1))};
    uint64_t taken = memory->mappings.count > 0 ? vec_last(&memory->mappings)->end : 0;

    if (mapping.start < taken || mapping.end <= mapping.start)
        return NULL;
    if (*parsed.path == '/')
        TRY_ALLOC(mapping.path = arena_string(&memory->texts, parsed.path));
    return vec_push(&memory->mappings, mapping);
}

static void name_program(struct memory *memory, const struct process *process)
{
    struct program program = {0};
    char executable[PATH_MAX] = "";

    error_destroy(program_describe(process, &memory->texts, &program));
    memory->process_name = program.name;
    if (readlink(proc_path(process->pid, "exe").text, executable, sizeof(executable) - 1) < 0)
        return;
    /* The link may end with " (deleted)". */
    vec_for_each (mapping, &memory->mappings) {
        size_t length = strlen(mapping->path);
        if (length > 0 && strncmp(executable, mapping->path, length) == 0 &&
            (!executable[length] || executable[length] == ' '))
            memory->executable = mapping->path;
    }
}

struct error *layout_read(struct memory *memory, const struct process *process, int maps)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    TRY(read_passed_file(maps, &text));
    for_each_line (line, &text)
        TRY(add_mapping(memory, line));
    memory->pid = process->pid;
    memory->is_live = process->pid != 0;
    memory->resident_bytes = process->resident_bytes;
    name_program(memory, process);
    return NULL;
}

uint32_t layout_inner_tid(pid_t outer)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};

    error_destroy(process_read_file(outer, "status", &status));
    return status.size > 0 ? (uint32_t)innermost_pid(lines_find(&status, "NSpid:"), outer) : 0;
}

struct error *layout_add_threads(struct memory *memory, pid_t pid)
{
    CLEANUP(close_directory) DIR *threads = opendir(proc_path(pid, "task").text);
    CLEANUP(map_deinit) struct map known = {0};

    vec_for_each (thread, &memory->threads)
        TRY(map_put(&known, thread->tid, true));
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        uint32_t tid = layout_inner_tid((pid_t)strtol(entry->d_name, NULL, 10));
        if (tid && !map_find(&known, tid))
            TRY(vec_push(&memory->threads, (struct memory_thread){tid}));
    }
    return NULL;
}

size_t layout_readable_size(const struct memory *memory, uint64_t address, size_t wanted)
{
    uint64_t end = address;

    for (const struct memory_mapping *mapping; end - address < wanted &&
                                               (mapping = memory_find_mapping(memory, end)) &&
                                               mapping->access & PF_R;)
        end = mapping->end;
    return address <= INT64_MAX ? MIN(end - address, wanted) : 0;
}

struct error *layout_read_process(const struct memory *memory, int file, uint64_t address,
                                  void *into, size_t size, size_t *got)
{
    size = layout_readable_size(memory, address, size);

    ssize_t count = size > 0 ? pread(file, into, size, (off_t)address) : -1;
    *got = (size_t)MAX(count, 0);
    return count == 0 ? error_of_kind(ERROR_GONE, "process %d ended while it was read", memory->pid)
                      : NULL;
}
