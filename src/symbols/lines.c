#include "symbols/lines.h"

#include <ctype.h>

#include "base/file.h"
#include "base/limits.h"
#include "symbols/ecma/pdb.h"
#include "symbols/owners/paths.h"
#include "symbols/precompiled_maps.h"

struct place_key {
    uint64_t process;
    struct code_place place;
};

struct build_files {
    struct pdb_id id;
    struct pdb pdb;
    struct precompiled_maps maps;
    bool has_sought_maps;
};

void source_lines_deinit(struct source_lines *lines)
{
    vec_for_each (files, &lines->files) {
        pdb_deinit(&files->pdb);
        precompiled_maps_deinit(&files->maps);
    }
    il_maps_deinit(&lines->maps);
    interner_deinit(&lines->places);
    vec_deinit(&lines->stated);
    interner_deinit(&lines->builds);
    vec_deinit(&lines->files);
    arena_deinit(&lines->arena);
    buffer_deinit(&lines->file);
}

static struct error *on_line(void *context, const struct event *event, const struct value *fields)
{
    struct source_lines *lines = context;
    struct place_key key = {event->process, {fields[0].uint, fields[1].uint, fields[2].uint}};
    struct source_line line = {.line = (uint32_t)fields[4].uint};
    uint32_t index;

    TRY(check_limit(MAX_PATH_SIZE, fields[3].count));
    TRY_ALLOC(line.file = arena_string(&lines->arena, value_as_text(&fields[3])));
    TRY(intern(&lines->places, &key, sizeof(key), &index));
    return index < lines->stated.count ? NULL : vec_push(&lines->stated, line);
}

struct error *source_lines_subscribe(struct source_lines *lines, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OWN_PROVIDER,
         "SourceLine",
         on_line,
         {"Address", "ModuleID", "MethodToken", "File", "Line"}},
        {0},
    };

    TRY(il_maps_subscribe(&lines->maps, dispatcher));
    return dispatcher_subscribe(dispatcher, subscriptions, lines);
}

static struct error *accept_pdb(void *context, int fd)
{
    struct build_files *files = context;

    return pdb_read(&files->pdb, fd, &files->id);
}

static struct error *accept_assembly(void *context, int fd)
{
    struct build_files *files = context;
    struct pe_file pe;

    TRY(pe_open(&pe, fd));
    if (pe.embedded_pdb_size == 0)
        return error_new("it has no embedded PDB");
    TRY(pe_read_embedded_pdb(&pe, &files->pdb.bytes));
    return pdb_parse(&files->pdb, &files->id);
}

/* A symbol store keeps it as NAME/GUIDFFFFFFFF/NAME, in lower case but perhaps for the Fs. */
static void search_symbol_stores(struct file_search *search, const char *name,
                                 const struct pdb_id *id)
{
    CLEANUP(buffer_deinit) struct buffer lower = {0};

    for (; *name; name++)
        buffer_putc(&lower, (char)tolower((unsigned char)*name));
    name = buffer_string(&lower);
    search_in_directories(search, "%s/%sFFFFFFFF/%s", name, id->digits, name);
    search_in_directories(search, "%s/%sffffffff/%s", name, id->digits, name);
}

static void load_pdb(struct build_files *files, const struct locator *locator,
                     const struct managed_module *module)
{
    struct file_search embedded = {locator, module->process, accept_assembly, files};
    struct file_search apart = {locator, module->process, accept_pdb, files};
    const char *assembly_name = path_base_name(module->path);
    const char *name = path_base_name(module->pdb_path);

    search_at(&embedded, "%s", module->path);
    search_in_directories(&embedded, "%s", assembly_name);
    error_destroy(embedded.refusal);
    if (embedded.is_found)
        return;

    search_in_directories(&apart, "%s", name);
    search_symbol_stores(&apart, name, &module->pdb_id);
    search_at(&apart, "%.*s%s", (int)(assembly_name - module->path), module->path, name);
    search_finish(&apart, "source lines");
    if (!apart.is_found)
        buffer_deinit(&files->pdb.bytes);
}

static struct error *accept_precompiled(void *context, int fd)
{
    struct build_files *files = context;
    struct pe_file pe;

    TRY(pe_open(&pe, fd));
    if (!pdb_id_equals(&pe.pdb_id, &files->id) || pe.native_header.size == 0)
        return error_new("it is not the build that ran");
    return precompiled_maps_read(&files->maps, &pe);
}

struct component {
    struct precompiled_maps *maps;
    const char *name;
};

static struct error *accept_composite(void *context, int fd)
{
    const struct component *component = context;

    return precompiled_maps_read_composite(component->maps, fd, component->name);
}

/* Nothing tells its build, so it counts only beside the assembly, whose build is known. */
static void load_composite(struct precompiled_maps *maps, const struct locator *locator,
                           const struct managed_module *module)
{
    const char *file = path_base_name(module->path);
    CLEANUP(free_pointer) char *name = strndup(file, assembly_name_length(file));
    struct component component = {maps, name ?: ""};
    struct file_search search = {locator, module->process, accept_composite, &component};

    search_at(&search, "%.*s%s", (int)(file - module->path), module->path,
              path_base_name(buffer_string(&maps->composite)));
    error_destroy(search.refusal);
}

static const struct precompiled_maps *load_maps(struct build_files *files,
                                                const struct locator *locator,
                                                const struct managed_module *module)
{
    struct file_search search = {locator, module->process, accept_precompiled, files};

    if (!TAKE_AND_RESET(files->has_sought_maps, true) && files->pdb.bytes.size > 0) {
        search_at(&search, "%s", module->path);
        if (search.is_found && files->maps.composite.size > 0)
            load_composite(&files->maps, locator, module);
        search_in_directories(&search, "%s", path_base_name(module->path));
        error_destroy(search.refusal);
    }
    return &files->maps;
}

/* They are NULL for a module of no known build. */
static struct error *find_files(struct source_lines *lines, const struct locator *locator,
                                const struct managed_module *module, struct build_files **files)
{
    uint32_t index;

    *files = NULL;
    if (!*module->pdb_id.digits)
        return NULL;
    TRY(intern_string(&lines->builds, module->pdb_id.digits, &index));
    if (index == lines->files.count) {
        TRY(vec_push(&lines->files, (struct build_files){module->pdb_id}));
        load_pdb(vec_last(&lines->files), locator, module);
    }
    *files = &lines->files.items[index];
    return NULL;
}

static struct error *read_line(struct source_lines *lines, const struct build_files *files,
                               uint32_t token, uint32_t il_offset, struct source_line *line)
{
    buffer_clear(&lines->file);
    line->line = files ? pdb_find_line(&files->pdb, token, il_offset, &lines->file) : 0;
    line->file = buffer_string(&lines->file);
    return buffer_check(&lines->file);
}

struct error *source_lines_find(struct source_lines *lines, const struct locator *locator,
                                const struct managed_method *method, const struct code_place *place,
                                int64_t time, struct source_line *line)
{
    const struct managed_module *module = method->module;
    struct place_key key = {module->process, *place};
    struct build_files *files;
    uint32_t index, il_offset;

    if (interner_find(&lines->places, &key, sizeof(key), &index)) {
        *line = lines->stated.items[index];
        return NULL;
    }
    TRY(find_files(lines, locator, module, &files));
    bool is_mapped =
        il_maps_find(&lines->maps, module->process, place, time, &il_offset) ||
        (files && method->precompiled_start &&
         precompiled_maps_find(load_maps(files, locator, module), method->token,
                               place->address - method->precompiled_start, &il_offset));
    return read_line(lines, files, method->token, is_mapped ? il_offset : ANY_IL_OFFSET, line);
}

struct error *source_lines_of_method(struct source_lines *lines, const struct locator *locator,
                                     const struct managed_module *module, uint32_t token,
                                     struct source_line *line)
{
    struct build_files *files;

    TRY(find_files(lines, locator, module, &files));
    return read_line(lines, files, token, ANY_IL_OFFSET, line);
}

struct error *source_lines_of_il(struct source_lines *lines, const struct locator *locator,
                                 const struct managed_method *method, uint32_t il_offset,
                                 struct source_line *line)
{
    struct build_files *files;

    TRY(find_files(lines, locator, method->module, &files));
    return read_line(lines, files, method->token, il_offset, line);
}

struct error *source_lines_of_await(struct source_lines *lines, const struct locator *locator,
                                    const struct managed_method *method, uint32_t state,
                                    struct source_line *line)
{
    struct build_files *files;

    TRY(find_files(lines, locator, method->module, &files));
    return read_line(lines, files, method->token,
                     files ? pdb_find_await(&files->pdb, method->token, state) : ANY_IL_OFFSET,
                     line);
}
