#include "analysis/heap/namesakes.h"

#include <inttypes.h>

#include "base/file.h"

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

struct error *separate_namesakes(struct type_table *table, uint32_t process)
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
