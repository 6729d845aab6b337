#include "jobs/snapshot_input.h"

#include "base/match.h"
#include "snapshot/core.h"
#include "symbols/owners/heap_owners.h"

struct error *snapshot_input_open_memory(struct snapshot_input *input, struct data_file *file,
                                         const struct symbol_settings *symbols)
{
    static const struct symbol_settings none;

    if (file->format != FILE_CORE)
        return error_hint(
            error_new("%s holds no contents of objects: only a core does", file->name),
            "Name a running process, or take a core with 'clrlens dump'.");
    *input =
        (struct snapshot_input){file->name, symbols ?: &none, .stream = TAKE(file->input.stream)};
    return error_context(core_open(input->stream, &input->symbols->directories, &input->memory),
                         "%s", input->name);
}

struct error *snapshot_input_open_runtime(struct snapshot_input *input, struct observer *observer)
{
    struct snapshot_options options = {input->symbols->dac, .observer = observer};

    return error_context(snapshot_open(input->memory, &options, &input->snapshot), "%s",
                         input->name);
}

struct error *snapshot_input_open_core(struct snapshot_input *input, struct data_file *file,
                                       const struct symbol_settings *symbols,
                                       struct observer *observer)
{
    TRY(snapshot_input_open_memory(input, file, symbols));
    return snapshot_input_open_runtime(input, observer);
}

void snapshot_input_deinit(struct snapshot_input *input)
{
    snapshot_destroy(TAKE(input->snapshot));
    memory_destroy(TAKE(input->memory));
    stream_destroy(TAKE(input->stream));
}

struct error *snapshot_files_init(struct snapshot_files *files, const struct snapshot_input *input,
                                  struct locator *locator)
{
    locator->settings = input->symbols;
    if (input->memory->is_live) {
        TRY(loaded_assemblies_init(&files->loaded, &(struct process){.pid = input->memory->pid}));
        locator->open_live = loaded_assemblies_open;
        locator->context = &files->loaded;
    }
    vec_for_each (mapping, &input->memory->mappings) {
        if (mapping->file_offset == 0 && ends_with(mapping->path, ".dll"))
            TRY(vec_push(&files->assemblies, mapping->path));
    }
    locator->assemblies = files->assemblies.items;
    locator->assembly_count = files->assemblies.count;
    return NULL;
}

void snapshot_files_deinit(struct snapshot_files *files)
{
    loaded_assemblies_deinit(&files->loaded);
    vec_deinit(&files->assemblies);
}

static struct error *assign_owners(const struct snapshot_input *input, struct heap_graph *graph)
{
    CLEANUP(snapshot_files_deinit) struct snapshot_files files = {0};
    CLEANUP(locator_deinit) struct locator locator = {0};

    TRY(snapshot_files_init(&files, input, &locator));
    locator.executable = input->memory->executable;
    return heap_assign_owners(graph, &locator);
}

struct error *snapshot_input_graph(struct snapshot_input *input, enum heap_fate fate,
                                   struct heap_graph *graph)
{
    TRY(error_context(snapshot_build_graph(input->snapshot, fate, graph), "%s", input->name));
    return assign_owners(input, graph);
}
