#include "capture/snapshot/running_memory.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "capture/snapshot/layout.h"

struct running_memory {
    struct memory memory;
    int file;
};

static struct running_memory *running_of(struct memory *memory)
{
    return CONTAINER_OF(memory, struct running_memory, memory);
}

static struct error *read_process(struct memory *memory, uint64_t address, void *into, size_t size,
                                  size_t *got)
{
    return layout_read_process(memory, running_of(memory)->file, address, into, size, got);
}

static void destroy(struct memory *memory)
{
    close_fd(&running_of(memory)->file);
    free(running_of(memory));
}

struct error *running_memory_create(const struct process *process, struct memory **memory)
{
    static const struct memory_operations operations = {read_process, .destroy = destroy};
    CLEANUP(memory_cleanup) struct memory *made = NULL;
    CLEANUP(close_fd) int maps = open(proc_path(process->pid, "maps").text, O_RDONLY | O_CLOEXEC);
    struct running_memory *running;

    TRY_ALLOC(running = malloc(sizeof(*running)));
    *running = (struct running_memory){{&operations}, process_open_memory(process->pid)};
    made = &running->memory;
    if (maps < 0 || running->file < 0)
        return error_refused("cannot read the memory of process %d: %s", process->pid,
                             errno_name(errno));
    TRY(layout_read(made, process, maps));
    TRY(layout_add_threads(made, process->pid));
    *memory = TAKE(made);
    return NULL;
}
