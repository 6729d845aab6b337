#include "jobs/aot_heap.h"

#include "base/file.h"
#include "capture/process/mappings.h"
#include "capture/process/mounts.h"
#include "model/heap_assembly.h"
#include "symbols/native/aot_heap.h"

static int open_file(void *context, __attribute__((unused)) uint32_t number, const char *path)
{
    const struct process *process = context;
    CLEANUP(close_fd) int located = -1;

    error_destroy(process_open_path(process, path, &located));
    int fd = reopen_regular_file(located);
    return fd >= 0 ? fd : process_missing_file(process->pid);
}

/* The runtime tells the path as it was typed, and before .NET 10 no build id. */
static struct error *identify_image(const struct process *process, struct heap_graph *graph)
{
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};
    struct aot_image *image = &graph->origin.image;

    error_destroy(mapping_list_read(&list, process->pid));
    vec_for_each (live, &list.mappings) {
        if (live->image_start != image->base)
            continue;
        int fd = mapping_open(process, live);
        close_fd(&fd);
        TRY(heap_keep_string(graph, live->mapping.path, &image->path));
        return heap_keep_string(graph, live->mapping.elf.build_id, &image->build_id);
    }
    return NULL;
}

struct error *aot_heap_name_live(const struct process *process,
                                 const struct symbol_settings *symbols, struct heap_graph *graph)
{
    struct process context = *process;
    CLEANUP(locator_deinit)
    struct locator locator = {symbols, process->pid ? open_file : NULL, &context};

    if (!graph->origin.image.base)
        return NULL;
    TRY(identify_image(process, graph));

    CLEANUP(close_fd) int memory = process_open_memory(process->pid);
    return heap_name_from_symbols(graph, &locator, memory);
}
