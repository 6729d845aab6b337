#include "symbols/modules.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"
#include "clr/os_events.h"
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
    vec_deinit(&list->commands);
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

static struct error *enter_module(struct module_list *list, struct module_key key, const char *path,
                                  uint32_t *number)
{
    TRY(intern_string(&list->paths, path, &key.path));
    TRY(intern(&list->keys, &key, sizeof(key), number));
    if (*number < list->all.count)
        return NULL;
    return vec_push(&list->all, (struct managed_module){key.process, *number, key.id,
                                                        interner_get(&list->paths, key.path), ""});
}

struct error *module_list_add(struct module_list *list, uint32_t process, const char *path)
{
    uint32_t number;

    return enter_module(list, (struct module_key){.process = process}, path, &number);
}

/* The agent knows an assembly of a single-file program by its name alone. */
static bool is_known_better(const struct module_list *list, struct module_key key, const char *path)
{
    const char *known = module_list_latest(list, key.process, key.id)->path;

    return path_base_name(known) != known && strcmp(path_base_name(known), path) == 0;
}

struct error *module_list_place_beside(struct module_list *list, uint32_t process,
                                       const char *executable)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    int folder_length = (int)(path_base_name(executable) - executable);

    vec_for_each (module, &list->all) {
        if (module->process != process || path_base_name(module->path) != module->path ||
            !ends_with(module->path, ".dll"))
            continue;
        buffer_clear(&path);
        buffer_printf(&path, "%.*s%s", folder_length, executable, module->path);
        TRY(buffer_check(&path));
        TRY(intern_text(&list->paths, buffer_string(&path), &module->path));
    }
    return module_list_set_command(list, process, executable, executable);
}

static struct error *on_module(void *context, const struct event *event, const struct value *fields)
{
    struct module_list *list = context;
    struct module_key key = {fields[MODULE_ID].uint, event->process};
    struct sighting sighting = sighting_in(event);

    if (fields[MODULE_PATH].kind != VALUE_TEXT ||
        is_known_better(list, key, fields[MODULE_PATH].text))
        return NULL;
    TRY(check_limit(MAX_PATH_SIZE, MAX(fields[MODULE_PATH].count, fields[MODULE_PDB_PATH].count)));
    TRY(enter_module(list, key, fields[MODULE_PATH].text, &sighting.occupant));
    TRY(note_build(list, &list->all.items[sighting.occupant], fields));
    TRY(vec_extend_to(&list->processes, (size_t)key.process + 1));
    list->revision++;
    /* A farewell changes nothing: until another takes the id, it can mean only this module. */
    sighting.kind = sighting.kind == SIGHTING_LEFT ? SIGHTING_PRESENT : sighting.kind;
    return timeline_add(&list->processes.items[key.process], key.id, 1, sighting);
}

/* A ring may have lost the module's own event, and then this one is of no use. */
static struct error *on_owner(void *context, const struct event *event, const struct value *fields)
{
    struct module_list *list = context;
    struct module_key key = {fields[0].uint, event->process};
    const char *path = value_as_text(&fields[1]);
    uint32_t number;

    if (!interner_find(&list->paths, path, strlen(path), &key.path) ||
        !interner_find(&list->keys, &key, sizeof(key), &number))
        return NULL;
    for (enum owner owner = 0; owner < OWNER_COUNT; owner++) {
        if (strcmp(value_as_text(&fields[2]), owner_name(owner)) == 0)
            list->all.items[number].owner = owner;
    }
    list->revision++;
    return NULL;
}

struct error *module_list_set_command(struct module_list *list, uint32_t process,
                                      const char *executable, const char *entry_assembly)
{
    struct process_command command;

    TRY(intern_text(&list->paths, executable, &command.executable));
    TRY(intern_text(&list->paths, entry_assembly, &command.entry_assembly));
    TRY(vec_extend_to(&list->commands, (size_t)process + 1));
    list->commands.items[process] = command;
    return NULL;
}

struct process_command module_list_command(const struct module_list *list, uint32_t process)
{
    bool is_known = process < list->commands.count && list->commands.items[process].executable;

    return is_known ? list->commands.items[process] : (struct process_command){"", ""};
}

/* It is the host and the assembly, or an AOT program; both in full, and perhaps with spaces. */
static struct error *on_process(void *context, const struct event *event,
                                const struct value *fields)
{
    CLEANUP(free_pointer) char *line = strndup(value_as_text(&fields[0]), MAX_PATH_SIZE);

    TRY_ALLOC(line);
    char *ending = strcasestr(line, ".dll") ?: strcasestr(line, ".exe");
    if (ending)
        ending[strlen(".dll")] = '\0';

    char *executable = line + (*line == '"');
    char *gap = executable > line ? strchr(executable, '"')
                                  : (ending ? strstr(line, " /") : NULL) ?: strchr(line, ' ');
    if (gap)
        *gap = '\0';
    return module_list_set_command(context, event->process, executable,
                                   gap && ending && gap < ending ? gap + 1 : executable);
}

struct error *module_list_subscribe(struct module_list *list, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME "*",
         "Module*",
         on_module,
         {"ModuleID", "ModuleILPath", "ManagedPdbSignature", "ManagedPdbBuildPath"}},
        {OWN_PROVIDER, "ModuleOwner", on_owner, {"ModuleID", "Path", "Owner"}},
        {CLR_EVENTPIPE, "ProcessInfo", on_process, {"CommandLine"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, list);
}

static struct error *on_mapping(void *context, const struct event *event,
                                const struct value *fields)
{
    struct module_list *list = context;
    const char *path = value_as_text(&fields[0]);
    bool has_events = event->process < list->processes.count &&
                      list->processes.items[event->process].ranges.count > 0;

    if (has_events || !ends_with(path, ".dll") || *path != '/')
        return NULL;
    TRY(check_limit(MAX_PATH_SIZE, fields[0].count));
    TRY(module_list_add(list, event->process, path));
    vec_last(&list->all)->is_only_mapped |= vec_last(&list->all)->id == 0;
    list->revision++;
    return NULL;
}

static struct error *on_process_name(void *context, const struct event *event,
                                     const struct value *fields)
{
    const char *name = value_as_text(&fields[0]);

    if (*module_list_command(context, event->process).entry_assembly ||
        strcmp(name, "dotnet") == 0 || fields[0].count > MAX_NAME_SIZE)
        return NULL;
    return module_list_set_command(context, event->process, "", name);
}

struct error *module_list_subscribe_mappings(struct module_list *list,
                                             struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OS_SYSTEM, "ProcessMapping", on_mapping, {"FileName"}},
        {OS_SYSTEM, "ExistingProcess", on_process_name, {"Name"}},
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
