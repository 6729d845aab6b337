#include "symbols/lines.h"

#include <ctype.h>

#include "base/file.h"
#include "base/limits.h"
#include "symbols/ecma/pdb.h"
#include "symbols/ecma/pe.h"

struct place_key {
    uint64_t process;
    struct code_place place;
};

struct wanted_pdb {
    const struct pdb_id *id;
    struct pdb *pdb;
};

void source_lines_deinit(struct source_lines *lines)
{
    vec_for_each (pdb, &lines->pdbs)
        pdb_deinit(pdb);
    il_maps_deinit(&lines->maps);
    interner_deinit(&lines->places);
    vec_deinit(&lines->stated);
    interner_deinit(&lines->builds);
    vec_deinit(&lines->pdbs);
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
    struct wanted_pdb *wanted = context;

    return pdb_read(wanted->pdb, fd, wanted->id);
}

static struct error *accept_assembly(void *context, int fd)
{
    struct wanted_pdb *wanted = context;
    struct pe_file pe;

    TRY(pe_open(&pe, fd));
    if (pe.embedded_pdb_size == 0)
        return error_new("it has no embedded PDB");
    TRY(pe_read_embedded_pdb(&pe, &wanted->pdb->bytes));
    return pdb_parse(wanted->pdb, wanted->id);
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

static void load_pdb(struct pdb *pdb, const struct locator *locator,
                     const struct managed_module *module)
{
    struct wanted_pdb wanted = {&module->pdb_id, pdb};
    struct file_search embedded = {locator, module->process, accept_assembly, &wanted};
    struct file_search apart = {locator, module->process, accept_pdb, &wanted};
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
        buffer_deinit(&pdb->bytes);
}

struct error *source_lines_find(struct source_lines *lines, const struct locator *locator,
                                const struct managed_module *module, const struct code_place *place,
                                int64_t time, struct source_line *line)
{
    struct place_key key = {module->process, *place};
    uint32_t il_offset;
    uint32_t index;

    *line = (struct source_line){""};
    if (interner_find(&lines->places, &key, sizeof(key), &index)) {
        *line = lines->stated.items[index];
        return NULL;
    }
    if (!*module->pdb_id.digits)
        return NULL;
    TRY(intern_string(&lines->builds, module->pdb_id.digits, &index));
    if (index == lines->pdbs.count) {
        TRY(vec_extend_to(&lines->pdbs, (size_t)index + 1));
        load_pdb(vec_last(&lines->pdbs), locator, module);
    }

    if (!il_maps_find(&lines->maps, module->process, place, time, &il_offset))
        il_offset = ANY_IL_OFFSET;
    buffer_clear(&lines->file);
    line->line =
        pdb_find_line(&lines->pdbs.items[index], (uint32_t)place->token, il_offset, &lines->file);
    line->file = buffer_string(&lines->file);
    return buffer_check(&lines->file);
}
