#include "jobs/snapshot_frames.h"

#include "base/file.h"
#include "base/match.h"
#include "symbols/ecma/pdb.h"

void snapshot_frames_deinit(struct snapshot_frames *frames)
{
    pin_check(&frames->pin);
    frame_maker_deinit(&frames->maker);
    resolver_deinit(&frames->resolver);
    snapshot_files_deinit(&frames->files);
    interner_deinit(&frames->methods);
}

/* An assembly in a single-file program has only a name. It is found as if it lay beside that. */
static struct error *add_module(struct snapshot_frames *frames, const char *name,
                                struct managed_module **module)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    struct module_list *modules = &frames->resolver.managed.modules;
    bool is_bundled = frames->bundle && *name && !strchr(name, '/');

    if (is_bundled)
        buffer_append(&path, frames->bundle,
                      (size_t)(path_base_name(frames->bundle) - frames->bundle));
    buffer_printf(&path, "%s%s", name, is_bundled && !ends_with(name, ".dll") ? ".dll" : "");
    TRY(buffer_check(&path));
    TRY(module_list_add(modules, 0, buffer_string(&path)));
    for (*module = vec_last(&modules->all); strcmp((*module)->path, buffer_string(&path)) != 0;)
        --*module;
    return NULL;
}

static struct error *find_module(struct snapshot_frames *frames, const struct method_place *place,
                                 const struct managed_module **found)
{
    struct cursor id = cursor_over(place->pdb_id, sizeof(place->pdb_id));
    struct managed_module *module;

    TRY(add_module(frames, place->module, &module));
    module->pdb_id = pdb_id_take(&id);
    TRY(intern_text(&frames->resolver.managed.modules.paths, place->pdb_path, &module->pdb_path));
    *found = module;
    return ownership_update(&frames->resolver.ownership);
}

static struct error *name_place(struct frame_namer *namer, const struct method_place *place,
                                uint32_t *frame)
{
    struct snapshot_frames *frames = CONTAINER_OF(namer, struct snapshot_frames, namer);
    struct resolver *resolver = &frames->resolver;
    struct resolution found = {{.name = place->name,
                                .token = place->token,
                                .result = place->returns_bool ? RESULT_BOOL : RESULT_OTHER}};
    uint32_t name;

    TRY(find_module(frames, place, &found.method.module));
    TRY(intern_string(&frames->methods, place->name, &name));
    found.method.key = map_pair(found.method.module->number, name);
    if (place->how == AT_AWAIT)
        TRY(source_lines_of_await(&resolver->lines, &resolver->locator, &found.method, place->where,
                                  &found.line));
    else
        TRY(source_lines_of_il(&resolver->lines, &resolver->locator, &found.method,
                               place->how == AT_IL_OFFSET ? place->where : ANY_IL_OFFSET,
                               &found.line));
    return make_frame(&frames->maker, (struct code_address){0}, &found, frame);
}

struct error *snapshot_frames_init(struct snapshot_frames *frames,
                                   const struct snapshot_input *input, struct frame_table *table)
{
    struct resolver *resolver = &frames->resolver;
    struct locator *locator = &resolver->locator;
    const char *executable = input->memory->executable;
    struct managed_module *entry;

    *frames = (struct snapshot_frames){{name_place}, .maker = {resolver, table}};
    pin_set(&frames->pin);
    resolver->ownership = (struct ownership){&resolver->managed.modules, locator};
    TRY(snapshot_files_init(&frames->files, input, locator));
    locator->observer = input->snapshot->observer;
    if (executable && locator_add_bundle(locator, 0, executable) && locator->bundles.count > 0)
        frames->bundle = executable;

    TRY(module_list_set_command(&resolver->managed.modules, 0, frames->bundle ?: "",
                                frames->bundle ?: input->memory->process_name ?: ""));
    for (size_t i = 0; i < locator->assembly_count; i++)
        TRY(module_list_add(&resolver->managed.modules, 0, locator->assemblies[i]));
    return frames->bundle ? add_module(frames, path_base_name(frames->bundle), &entry) : NULL;
}
