#include "symbols/modules.h"

#include "base/limits.h"
#include "clr/providers.h"

enum {
    MODULE_ID,
    MODULE_PATH,
    MODULE_PDB_ID,
    MODULE_PDB_PATH
};

struct module_key {
    uint64_t id;
    uint32_t process;
    uint32_t path;
};

void module_list_deinit(struct module_list *list)
{
    vec_for_each (timeline, &list->processes)
        timeline_deinit(timeline);
    vec_deinit(&list->processes);
    vec_deinit(&list->all);
    interner_deinit(&list->keys);
    interner_deinit(&list->paths);
}

struct sighting sighting_in(const struct event *event)
{
    const char *name = event->type->name;
    enum sighting_kind kind = strstr(name, "Unload") ? SIGHTING_LEFT
                              : strstr(name, "Load") ? SIGHTING_ARRIVED
                                                     : SIGHTING_PRESENT;

    return (struct sighting){.time = event->time, .kind = kind};
}

/* Early versions of the events say nothing of it. */
static struct error *note_build(struct module_list *list, struct managed_module *module,
                                const struct value *fields)
{
    struct pdb_id id = pdb_id_parse(value_as_text(&fields[MODULE_PDB_ID]));
    uint32_t path;

    if (!*id.digits)
        return NULL;
    module->has_several_builds |= *module->pdb_id.digits && !pdb_id_equals(&module->pdb_id, &id);
    module->pdb_id = module->has_several_builds ? (struct pdb_id){0} : id;
    TRY(intern_string(&list->paths, value_as_text(&fields[MODULE_PDB_PATH]), &path));
    module->pdb_path = interner_get(&list->paths, path);
    return NULL;
}

static struct error *on_module(void *context, const struct event *event, const struct value *fields)
{
    struct module_list *list = context;
    struct module_key key = {fields[MODULE_ID].uint, event->process};
    struct sighting sighting = sighting_in(event);

    if (fields[MODULE_PATH].kind != VALUE_TEXT)
        return NULL;
    TRY(check_limit(MAX_PATH_SIZE, MAX(fields[MODULE_PATH].count, fields[MODULE_PDB_PATH].count)));
    TRY(intern_string(&list->paths, fields[MODULE_PATH].text, &key.path));
    TRY(intern(&list->keys, &key, sizeof(key), &sighting.occupant));
    if (sighting.occupant == list->all.count)
        TRY(vec_push(&list->all,
                     (struct managed_module){key.process, sighting.occupant, key.id,
                                             interner_get(&list->paths, key.path), ""}));

    TRY(note_build(list, &list->all.items[sighting.occupant], fields));
    TRY(vec_extend_to(&list->processes, (size_t)key.process + 1));
    list->revision++;
    /* A farewell changes nothing: until another takes the id, it can mean only this module. */
    sighting.kind = sighting.kind == SIGHTING_LEFT ? SIGHTING_PRESENT : sighting.kind;
    return timeline_add(&list->processes.items[key.process], key.id, 1, sighting);
}

struct error *module_list_subscribe(struct module_list *list, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME "*",
         "Module*",
         on_module,
         {"ModuleID", "ModuleILPath", "ManagedPdbSignature", "ManagedPdbBuildPath"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, list);
}

const struct managed_module *module_list_find(const struct module_list *list, uint32_t process,
                                              uint64_t id, int64_t time)
{
    static const struct managed_module unknown = {
        .number = NO_OCCUPANT, .path = "", .pdb_path = ""};
    uint32_t number = process < list->processes.count
                          ? timeline_find(&list->processes.items[process], id, time)
                          : NO_OCCUPANT;

    return number == NO_OCCUPANT ? &unknown : &list->all.items[number];
}

const struct managed_module *module_list_latest(const struct module_list *list, uint32_t process,
                                                uint64_t id)
{
    return module_list_find(list, process, id, INT64_MAX);
}
