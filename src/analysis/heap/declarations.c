#include "analysis/heap/declarations.h"

#include <inttypes.h>

#include "analysis/heap/static_owners.h"
#include "base/file.h"
#include "clr/names.h"
#include "symbols/ecma/signature.h"
#include "symbols/owners/ownership.h"

enum {
    MOST_PARAMETERS = 10
};

typedef VEC(struct reported_type *) type_list;

struct lookup {
    struct type_table *table;
    struct ownership ownership;
    const struct managed_module *module;
    type_list types; /* of the module */
    VEC(type_list) types_by_module;
    struct assembly assembly;
    struct interner paths_read;
    struct static_candidates candidates;
    struct buffer text;
    struct buffer source_text;
};

static void lookup_deinit(struct lookup *lookup)
{
    vec_for_each (types, &lookup->types_by_module)
        vec_deinit(types);
    vec_deinit(&lookup->types_by_module);
    assembly_deinit(&lookup->assembly);
    interner_deinit(&lookup->paths_read);
    static_candidates_deinit(&lookup->candidates);
    ownership_deinit(&lookup->ownership);
    buffer_deinit(&lookup->source_text);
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
    const struct locator *locator = lookup->ownership.locator;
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

/* Keeps the text, which is a type as the runtime names it, as in C#. */
static struct error *keep_as_in_source(struct lookup *lookup, const char *field, const char **name)
{
    buffer_clear(&lookup->source_text);
    clr_append_type_name(&lookup->source_text, buffer_string(&lookup->text));
    if (field)
        buffer_printf(&lookup->source_text, ".%s", field);
    TRY(buffer_check(&lookup->text) ?: buffer_check(&lookup->source_text));
    return intern_text(&lookup->table->names, buffer_string(&lookup->source_text), name);
}

static struct error *keep_field_type(struct lookup *lookup, uint32_t row, const char **name)
{
    buffer_clear(&lookup->text);
    if (!assembly_append_field_type(&lookup->assembly, row, &lookup->text))
        buffer_clear(&lookup->text);
    return keep_as_in_source(lookup, NULL, name);
}

/* A type has its own, and those of the types around it: Outer`1+Inner`2 has three. */
static unsigned long count_parameters(const char *type)
{
    unsigned long count = 0;

    for (const char *at = type; (at = strchr(at, '`')); at++)
        count += MIN(strtoul(at + 1, NULL, 10), MOST_PARAMETERS + 1);
    return count;
}

/* The compiler's caches of delegates are many, alike, and never large. */
static struct error *note_generic_static(struct lookup *lookup, const struct static_field *field,
                                         const char *owner)
{
    unsigned long count = count_parameters(owner);
    struct generic_static found = {lookup->module->process,
                                   ownership_of_module(&lookup->ownership, lookup->module) ==
                                       OWNER_USER};

    if (count > MOST_PARAMETERS || strstr(owner, "+<>") || strlen(field->name) > MAX_NAME_SIZE)
        return NULL;
    buffer_clear(&lookup->text);
    buffer_puts(&lookup->text, owner);
    for (unsigned long i = 0; i < count; i++)
        buffer_printf(&lookup->text, "%c!%lu%s", i == 0 ? '[' : ',', i, i + 1 == count ? "]" : "");
    TRY(keep_as_in_source(lookup, field->name, &found.name));
    TRY(keep_field_type(lookup, field->row, &found.type));
    return *found.type && strlen(found.name) <= MAX_CODE_NAME_SIZE
               ? type_table_add_generic(lookup->table, found)
               : NULL;
}

static struct error *note_static(struct lookup *lookup, const struct static_field *field,
                                 struct declared_static declared)
{
    const struct reported_static *reported =
        type_table_static(lookup->table, lookup->module->process, field->name);

    if (!reported)
        return NULL;
    TRY(keep_field_type(lookup, field->row, &declared.type));
    return static_candidates_add(&lookup->candidates,
                                 (size_t)(reported - lookup->table->statics.items), declared);
}

static struct error *note_statics(struct lookup *lookup, uint32_t assembly)
{
    struct declared_static declared = {.assembly = assembly};
    uint32_t type = 0;

    for (struct static_field field = {0}; assembly_next_static(&lookup->assembly, &field);) {
        if (!declared.owner || field.type != type)
            TRY(keep_type_name(lookup, type = field.type, &declared.owner));
        declared.row = field.row;
        TRY(strchr(declared.owner, '`') ? note_generic_static(lookup, &field, declared.owner)
                                        : note_static(lookup, &field, declared));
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
    if (!is_local_path(module->path) || !read_assembly(lookup)) {
        lookup->candidates.has_unread_assembly |=
            lookup->types.count > 0 || strpbrk(module->path, "/\\");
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

static struct error *read_declarations(struct type_table *table, struct locator *locator,
                                       uint32_t process)
{
    CLEANUP(lookup_deinit) struct lookup lookup = {table, {&table->modules, locator}};

    for (size_t i = 0; i < locator->assembly_count; i++) {
        const char *path = locator->assemblies[i];
        if (!interner_find(&table->modules.paths, path, strlen(path), &(uint32_t){0}))
            TRY(module_list_add(&table->modules, process, path));
    }
    TRY(ownership_update(&lookup.ownership));
    TRY(group_types(&lookup, process));
    vec_for_each (module, &table->modules.all) {
        if (module->process == process)
            TRY(look_up(&lookup, module, lookup.types_by_module.items[module->number]));
    }
    vec_for_each (type, &table->types)
        lookup.candidates.has_unread_assembly |=
            type->process == process && type_definition_row(type) && !type->outer;
    return settle_static_owners(table, process, &lookup.candidates);
}

/* The length of its name without type arguments, if that may be a nested type's; else 0. */
static size_t doubtful_length(const struct reported_type *type, uint32_t process)
{
    size_t length = strcspn(type->name, "[.+");

    return type->process != process || type->outer || !type_definition_row(type) ||
                   type->element_id || type->name[length] == '.' || type->name[length] == '+'
               ? 0
               : length;
}

static struct error *set_apart(struct type_table *table, struct reported_type *type)
{
    const struct managed_module *module =
        module_list_latest(&table->modules, type->process, type->module_id);
    CLEANUP(buffer_deinit) struct buffer outer = {0};

    if (*module->path)
        buffer_printf(&outer, "Type(%s", path_base_name(module->path));
    else
        buffer_printf(&outer, "Type(module %" PRIx64, type->module_id);
    buffer_printf(&outer, ":0x%" PRIx32 ")", type->token);
    TRY(buffer_check(&outer));
    return intern_text(&table->names, buffer_string(&outer), &type->outer);
}

/* Each gets an outer type such as "Type(App.dll:0x2000012)", from its module and its own token. */
static struct error *separate_namesakes(struct type_table *table, uint32_t process)
{
    CLEANUP(interner_deinit) struct interner names = {0};
    CLEANUP(map_deinit) struct map firsts = {0}; /* by name, the index of a type */
    CLEANUP(map_deinit) struct map shared = {0};
    uint32_t id;

    vec_for_each (type, &table->types) {
        size_t length = doubtful_length(type, process);
        if (length == 0)
            continue;
        TRY(intern(&names, type->name, length, &id));
        uint64_t index = map_get(&firsts, id, (uint64_t)(type - table->types.items));
        const struct reported_type *first = &table->types.items[index];
        TRY(map_put(&firsts, id, index));
        if (first->module_id != type->module_id || first->token != type->token)
            TRY(map_put(&shared, id, true));
    }
    vec_for_each (type, &table->types) {
        size_t length = doubtful_length(type, process);
        if (length > 0 && interner_find(&names, type->name, length, &id) && map_find(&shared, id))
            TRY(set_apart(table, type));
    }
    return NULL;
}

struct error *find_declarations(struct type_table *table, struct locator *locator, uint32_t process)
{
    if (!map_find(&table->declared, process))
        TRY(read_declarations(table, locator, process));
    return separate_namesakes(table, process);
}

struct error *write_declarations(struct type_table *table, struct locator *locator,
                                 struct native_emitter *emitter)
{
    vec_for_each (field, &table->statics) {
        if (!map_find(&table->declared, field->process))
            TRY(read_declarations(table, locator, field->process));
        TRY(map_put(&table->declared, field->process, true));
        if (field->owner)
            TRY(native_emitter_declaration(emitter, field->process, 0, field->name, field->owner));
    }
    vec_for_each (field, &table->generics)
        TRY(native_emitter_generic_static(emitter, field->process, field->name, field->type,
                                          field->is_own ? OWNER_USER : OWNER_UNKNOWN));
    /* That a type without a namespace is in no other type is worth saying too. */
    vec_for_each (type, &table->types) {
        if (type->outer && (*type->outer || type->name[strcspn(type->name, "[.")] != '.'))
            TRY(native_emitter_declaration(emitter, type->process, type->id, "", type->outer));
    }
    return NULL;
}
