#include "symbols/owners/ownership.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"
#include "symbols/ecma/assembly.h"
#include "symbols/ecma/pe.h"
#include "symbols/owners/deps.h"
#include "symbols/owners/paths.h"

/* A trace may name any number of large files. */
enum {
    MOST_FILES_READ = 1024
};

struct application {
    uint32_t entry; /* these two are modules' numbers plus one */
    uint32_t core_library;
    bool is_entry_certain;
    bool has_tried_executable;
    struct owner_table listed; /* by a deps.json */
    struct interner assembly_names;
    VEC(uint32_t) named_modules; /* by those names */
    struct interner
        first_words;         /* of the names of assemblies that a folder or a deps.json settles */
    VEC(bool) is_users_word; /* whether they are all the user's */
    struct interner users_types; /* those not nested, and without arity */
    size_t modules_read;         /* for those types */
};

void ownership_deinit(struct ownership *ownership)
{
    vec_for_each (application, &ownership->applications) {
        owner_table_deinit(&application->listed);
        interner_deinit(&application->assembly_names);
        vec_deinit(&application->named_modules);
        interner_deinit(&application->first_words);
        vec_deinit(&application->is_users_word);
        interner_deinit(&application->users_types);
    }
    vec_deinit(&ownership->applications);
    vec_deinit(&ownership->has_pdb);
}

static struct error *accept_any(void *context, int fd)
{
    (void)context, (void)fd;
    return NULL;
}

static struct error *accept_deps(void *context, int fd)
{
    CLEANUP(buffer_deinit) struct buffer json = {0};
    uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);

    TRY(check_limit(MAX_DEPS_SIZE, size));
    TRY(read_file_part(fd, 0, size, &json));
    return deps_parse(context, json.data, json.size);
}

/* Looks for the file that has the module's name and another ending. */
static bool find_companion(struct file_search search, const char *path, const char *ending)
{
    const char *name = path_base_name(path);
    int length = (int)assembly_name_length(name);

    search_at(&search, "%.*s%s", (int)(name - path) + length, path, ending);
    if (search.accept != accept_any)
        search_in_directories(&search, "%.*s%s", length, name, ending);
    error_destroy(search.refusal);
    return search.is_found;
}

/* Without a command line, the executable is likely named as an assembly that is no file. */
static void find_bundle(struct ownership *ownership, const struct managed_module *module)
{
    struct application *application = &ownership->applications.items[module->process];
    const char *executable = module_list_command(ownership->modules, module->process).executable;
    CLEANUP(buffer_deinit) struct buffer path = {0};

    if (TAKE_AND_RESET(application->has_tried_executable, *executable != '\0'))
        return;
    buffer_puts(&path, *executable ? executable : module->path);
    path.size = *executable ? path.size : assembly_name_length(module->path);
    ownership->files_read +=
        locator_add_bundle(ownership->locator, module->process, buffer_string(&path));
}

/* The host loads the core library and then the entry assembly, and a rundown keeps that order. */
static void note_role(struct ownership *ownership, const struct managed_module *module)
{
    struct application *application = &ownership->applications.items[module->process];
    const char *entry = module_list_command(ownership->modules, module->process).entry_assembly;
    const char *name = path_base_name(module->path);

    if (is_core_library(name)) {
        application->core_library = module->number + 1;
    } else if (!application->is_entry_certain && name != module->path &&
               !is_in_framework(module->path)) {
        application->is_entry_certain = is_same_assembly(path_base_name(entry), name);
        if (application->is_entry_certain || (!application->entry && !module->is_only_mapped))
            application->entry = module->number + 1;
    }
}

static struct error *note_name(struct application *application, const struct managed_module *module)
{
    const char *name = path_base_name(module->path);
    uint32_t number;

    TRY(intern(&application->assembly_names, name, assembly_name_length(name), &number));
    TRY(vec_extend_to(&application->named_modules, (size_t)number + 1));
    application->named_modules.items[number] = module->number;
    return NULL;
}

static enum owner find_settled(const struct application *application, const char *path)
{
    const char *name = path_base_name(path);

    return is_core_library(name) || is_in_framework(path)
               ? OWNER_RUNTIME
               : owner_table_find(&application->listed, name);
}

static struct error *note_first_word(struct application *application, const char *path)
{
    enum owner owner = find_settled(application, path);
    const char *name = path_base_name(path);
    uint32_t word;

    if (owner == OWNER_UNKNOWN)
        return NULL;
    TRY(intern(&application->first_words, name, strcspn(name, "."), &word));
    if (word == application->is_users_word.count)
        TRY(vec_push(&application->is_users_word, true));
    application->is_users_word.items[word] &= owner == OWNER_USER;
    return NULL;
}

static bool has_users_word(const struct application *application, const char *name)
{
    uint32_t word;

    return interner_find(&application->first_words, name, strcspn(name, "."), &word) &&
           application->is_users_word.items[word];
}

/* A plug-in or a test has a deps.json of its own. That of a package would call it a project. */
static struct error *examine(struct ownership *ownership, const struct managed_module *module)
{
    TRY(vec_extend_to(&ownership->applications, (size_t)module->process + 1));
    struct application *application = &ownership->applications.items[module->process];
    struct file_search deps = {ownership->locator, module->process, accept_deps,
                               &application->listed};
    struct file_search pdb = {ownership->locator, module->process, accept_any};
    bool is_open = ownership->files_read < MOST_FILES_READ &&
                   find_settled(application, module->path) == OWNER_UNKNOWN;

    note_role(ownership, module);
    TRY(note_name(application, module));
    if (is_open) {
        find_bundle(ownership, module);
        ownership->files_read += find_companion(deps, module->path, ".deps.json");
    }
    TRY(note_first_word(application, module->path));
    return vec_push(&ownership->has_pdb, is_open && find_companion(pdb, module->path, ".pdb"));
}

struct error *ownership_update(struct ownership *ownership)
{
    while (!ownership_is_current(ownership))
        TRY(examine(ownership, &ownership->modules->all.items[ownership->has_pdb.count]));
    return NULL;
}

static const struct managed_module *module_in_role(const struct ownership *ownership, uint32_t role)
{
    return role ? &ownership->modules->all.items[role - 1] : NULL;
}

enum owner ownership_of_module(const struct ownership *ownership,
                               const struct managed_module *module)
{
    if (module->owner != OWNER_UNKNOWN || module->number >= ownership->has_pdb.count ||
        !*module->path)
        return module->owner;

    const struct application *application = &ownership->applications.items[module->process];
    const struct managed_module *entry = module_in_role(ownership, application->entry);
    const struct managed_module *core = module_in_role(ownership, application->core_library);
    enum owner settled = find_settled(application, module->path);

    if (settled != OWNER_UNKNOWN)
        return settled;
    if (module == entry || ownership->has_pdb.items[module->number] ||
        (entry && is_built_with(module, entry)) ||
        has_users_word(application, path_base_name(module->path)))
        return OWNER_USER;
    if (!entry && module->is_only_mapped)
        return OWNER_UNKNOWN;
    return core && shares_output_folder(module, core) ? OWNER_RUNTIME : OWNER_PACKAGE;
}

struct error *ownership_write(struct ownership *ownership, struct native_emitter *emitter)
{
    TRY(ownership_update(ownership));
    vec_for_each (module, &ownership->modules->all) {
        if (*module->path && !is_in_framework(module->path))
            TRY(native_emitter_owner(emitter, module->process, module->id, module->path,
                                     ownership_of_module(ownership, module)));
    }
    return NULL;
}

enum owner ownership_of_assembly(const struct ownership *ownership, uint32_t process,
                                 const char *name)
{
    const char *entry = module_list_command(ownership->modules, process).entry_assembly;
    const struct application *application =
        process < ownership->applications.count ? &ownership->applications.items[process] : NULL;
    uint32_t id;

    if (application && interner_find(&application->assembly_names, name, strlen(name), &id))
        return ownership_of_module(
            ownership, &ownership->modules->all.items[application->named_modules.items[id]]);
    if (is_core_library(name))
        return OWNER_RUNTIME;
    if (!*entry)
        return OWNER_UNKNOWN;
    return share_first_word(name, path_base_name(entry)) ? OWNER_USER : OWNER_PACKAGE;
}

static struct error *accept_users_assembly(void *types, int fd)
{
    CLEANUP(assembly_deinit) struct assembly assembly = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};

    TRY(assembly_read(&assembly, fd));
    for (uint32_t row = 1; row <= assembly.metadata.tables[MD_TYPE_DEF].count; row++) {
        uint32_t id;
        if (assembly_outer_type(&assembly, row))
            continue;
        buffer_clear(&name);
        assembly_append_type(&assembly, row, &name);
        TRY(intern(types, buffer_string(&name), strcspn(buffer_string(&name), "`"), &id));
    }
    return NULL;
}

static void read_users_types(struct ownership *ownership, uint32_t process)
{
    struct application *application = &ownership->applications.items[process];

    while (application->modules_read < application->named_modules.count) {
        uint32_t number = application->named_modules.items[application->modules_read++];
        const struct managed_module *module = &ownership->modules->all.items[number];
        struct file_search search = {ownership->locator, process, accept_users_assembly,
                                     &application->users_types};
        if (ownership->files_read < MOST_FILES_READ &&
            ownership_of_module(ownership, module) == OWNER_USER)
            ownership->files_read += find_companion(search, module->path, ".dll");
    }
}

struct error *ownership_of_name(struct ownership *ownership, uint32_t process, const char *name,
                                enum owner *owner)
{
    *owner = OWNER_UNKNOWN;
    TRY(ownership_update(ownership));
    if (process >= ownership->applications.count)
        return NULL;
    read_users_types(ownership, process);

    const struct application *application = &ownership->applications.items[process];
    size_t limit = MIN(strcspn(name, "<"), (size_t)MAX_NAME_SIZE);
    for (size_t length = 1; length <= limit && *owner != OWNER_USER; length++) {
        uint32_t id;
        if (length < limit && name[length] != '.')
            continue;
        if (interner_find(&application->users_types, name, length, &id))
            *owner = OWNER_USER;
        else if (interner_find(&application->assembly_names, name, length, &id))
            *owner = ownership_of_module(
                ownership, &ownership->modules->all.items[application->named_modules.items[id]]);
    }
    return NULL;
}

static bool matches_list(const char *list, const char *assembly, const char *name)
{
    CLEANUP(free_pointer) char *globs = strdup(list);

    for (char *rest = globs, *glob; (glob = strsep(&rest, ","));) {
        glob = trim(glob);
        if (*glob && (glob_match(glob, assembly) || glob_match(glob, name)))
            return true;
    }
    return false;
}

enum owner owner_by_choice(const struct symbol_settings *settings, enum owner owner,
                           const char *module_path, const char *name)
{
    const struct words *mine = settings ? &settings->mine : NULL;

    if (!mine || mine->count == 0)
        return owner;
    const char *file = path_base_name(module_path);
    CLEANUP(free_pointer) char *assembly = strndup(file, assembly_name_length(file));

    for (size_t i = 0; i < mine->count; i++) {
        if (matches_list(mine->items[i], assembly ?: "", name) ||
            matches_list(mine->items[i], file, ""))
            return OWNER_USER;
    }
    return owner == OWNER_USER ? OWNER_PACKAGE : owner;
}
