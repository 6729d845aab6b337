#include "analysis/heap/declarations.h"

#include "analysis/heap/namesakes.h"
#include "base/file.h"
#include "symbols/ecma/assembly.h"

/* What the assemblies say of the static fields of one name. */
struct candidate {
    const char *owner;
    uint32_t assembly; /* the first that has one, counting from 1 */
    bool is_ambiguous;
};

typedef VEC(struct reported_type *) type_list;

struct lookup {
    struct type_table *table;
    const struct locator *locator;
    const struct managed_module *module;
    type_list types; /* of the module */
    VEC(type_list) types_by_module;
    struct assembly assembly;
    struct interner paths_read;
    VEC(struct candidate) candidates; /* by the static's index in the table */
    struct buffer text;
    bool has_unread_assembly;
};

static void lookup_deinit(struct lookup *lookup)
{
    vec_for_each (types, &lookup->types_by_module)
        vec_deinit(types);
    vec_deinit(&lookup->types_by_module);
    assembly_deinit(&lookup->assembly);
    interner_deinit(&lookup->paths_read);
    vec_deinit(&lookup->candidates);
    buffer_deinit(&lookup->text);
}

/* The runtime adds a namespace and type arguments to the name, and escapes some characters. */
static bool is_named(const struct reported_type *type, const char *name)
{
    return (*name && strstr(type->name, name)) || strchr(type->name, '\\');
}

static struct error *accept_assembly(void *context, int fd)
{
    struct lookup *lookup = context;
    const struct pdb_id *id = &lookup->module->pdb_id;

    TRY(assembly_read(&lookup->assembly, fd));
    bool is_same = !*id->digits || pdb_id_equals(id, &lookup->assembly.pdb_id);
    vec_for_each (type, &lookup->types)
        is_same &=
            is_named(*type, assembly_type_name(&lookup->assembly, type_definition_row(*type)));
    return is_same ? NULL : error_new("it is not the build that ran");
}

static bool read_assembly(struct lookup *lookup)
{
    const struct locator *locator = lookup->locator;
    const struct managed_module *module = lookup->module;
    struct file_search search = {locator, module->process, accept_assembly, lookup};

    /* Without an id to check, our own file of that name cannot stand in for the process's. */
    search.is_live_only = locator->open_live && !*module->pdb_id.digits;
    search_at(&search, "%s", module->path);
    search_in_directories(&search, "%s", path_base_name(module->path));
    error_destroy(search.refusal);
    return search.is_found;
}

static struct error *keep_type_name(struct lookup *lookup, uint32_t row, const char **name)
{
    buffer_clear(&lookup->text);
    assembly_append_type(&lookup->assembly, row, &lookup->text);
    TRY(buffer_check(&lookup->text));
    return intern_text(&lookup->table->names, buffer_string(&lookup->text), name);
}

static struct error *note_statics(struct lookup *lookup, uint32_t assembly)
{
    for (struct static_field field = {0}; assembly_next_static(&lookup->assembly, &field);) {
        const struct reported_static *reported =
            type_table_static(lookup->table, lookup->module->process, field.name);
        struct candidate *known =
            reported ? &lookup->candidates.items[reported - lookup->table->statics.items] : NULL;
        const char *owner;

        if (!known || known->is_ambiguous)
            continue;
        TRY(keep_type_name(lookup, field.type, &owner));
        if (!known->owner)
            *known = (struct candidate){owner, assembly};
        known->is_ambiguous = known->owner != owner || reported->is_shared;
    }
    return NULL;
}

static struct error *group_types(struct lookup *lookup, uint32_t process)
{
    const struct module_list *modules = &lookup->table->modules;

    TRY(vec_extend_to(&lookup->types_by_module, modules->all.count));
    vec_for_each (type, &lookup->table->types) {
        if (type->process != process || !type_definition_row(type) || type->element_id)
            continue;
        uint32_t module = module_list_latest(modules, process, type->module_id)->number;
        if (module != NO_OCCUPANT)
            TRY(vec_push(&lookup->types_by_module.items[module], type));
    }
    return NULL;
}

static struct error *look_up(struct lookup *lookup, const struct managed_module *module,
                             type_list types)
{
    uint32_t count = interner_count(&lookup->paths_read);
    uint32_t number;

    lookup->module = module;
    lookup->types = types;
    TRY(intern_string(&lookup->paths_read, module->path, &number));
    if (number < count && lookup->types.count == 0)
        return NULL;
    /* One that is no file and has no objects is likely that of the runtime's dynamic methods. */
    if (*module->path != '/' || !read_assembly(lookup)) {
        lookup->has_unread_assembly |= lookup->types.count > 0 || strchr(module->path, '/');
        return NULL;
    }
    vec_for_each (type, &lookup->types) {
        /* Some runtimes give the outer types themselves. */
        bool is_whole = memchr((*type)->name, '+', strcspn((*type)->name, "["));
        uint32_t outer =
            is_whole ? 0 : assembly_outer_type(&lookup->assembly, type_definition_row(*type));
        TRY(keep_type_name(lookup, outer, &(*type)->outer));
    }
    return note_statics(lookup, number + 1);
}

/*
 * A field of an unread assembly may have the name of one that we know. But the runtime lists
 * statics module by module, so a true match stands next to another of the same assembly.
 */
static void settle_owners(struct lookup *lookup)
{
    struct reported_static *statics = lookup->table->statics.items;
    const struct candidate *candidates = lookup->candidates.items;
    const struct candidate *previous = NULL;

    vec_for_each (candidate, &lookup->candidates) {
        if (!candidate->owner || candidate->is_ambiguous)
            continue;
        bool has_neighbour = previous && previous->assembly == candidate->assembly;
        if (has_neighbour)
            statics[previous - candidates].owner = previous->owner;
        if (has_neighbour || !lookup->has_unread_assembly)
            statics[candidate - candidates].owner = candidate->owner;
        previous = candidate;
    }
}

static struct error *read_declarations(struct type_table *table, const struct locator *locator,
                                       uint32_t process)
{
    CLEANUP(lookup_deinit) struct lookup lookup = {table, locator};

    TRY(vec_extend_to(&lookup.candidates, table->statics.count));
    TRY(group_types(&lookup, process));
    vec_for_each (module, &table->modules.all) {
        if (module->process == process)
            TRY(look_up(&lookup, module, lookup.types_by_module.items[module->number]));
    }
    for (size_t i = 0; i < locator->assembly_count; i++)
        TRY(look_up(&lookup, &(struct managed_module){process, .path = locator->assemblies[i]},
                    (type_list){0}));
    vec_for_each (type, &table->types)
        lookup.has_unread_assembly |=
            type->process == process && type_definition_row(type) && !type->outer;
    settle_owners(&lookup);
    return NULL;
}

struct error *find_declarations(struct type_table *table, const struct locator *locator,
                                uint32_t process)
{
    if (!map_find(&table->declared, process))
        TRY(read_declarations(table, locator, process));
    return separate_namesakes(table, process);
}

struct error *write_declarations(struct type_table *table, const struct locator *locator,
                                 struct scribe *scribe)
{
    vec_for_each (field, &table->statics) {
        if (!map_find(&table->declared, field->process))
            TRY(read_declarations(table, locator, field->process));
        TRY(map_put(&table->declared, field->process, true));
        if (field->owner)
            TRY(scribe_declaration(scribe, field->process, 0, field->name, field->owner));
    }
    /* That a type without a namespace is in no other type is worth saying too. */
    vec_for_each (type, &table->types) {
        if (type->outer && (*type->outer || type->name[strcspn(type->name, "[.")] != '.'))
            TRY(scribe_declaration(scribe, type->process, type->id, "", type->outer));
    }
    return NULL;
}
