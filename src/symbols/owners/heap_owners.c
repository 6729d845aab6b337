#include "symbols/owners/heap_owners.h"

#include "base/file.h"
#include "base/match.h"
#include "symbols/owners/paths.h"

struct error *heap_learn_owners(struct heap_graph *graph, struct ownership *ownership,
                                uint32_t process)
{
    TRY(ownership_update(ownership));
    vec_for_each (module, &ownership->modules->all) {
        if (module->process == process)
            TRY(owner_table_add(&graph->owners, module->path,
                                ownership_of_module(ownership, module)));
    }
    vec_for_each (root, &graph->roots) {
        enum owner owner;
        if (!is_named_static(root) || owner_table_find(&graph->owners, root->name) != OWNER_UNKNOWN)
            continue;
        TRY(ownership_of_name(ownership, process, root->name, &owner));
        if (owner == OWNER_USER)
            TRY(owner_table_add(&graph->owners, root->name, owner));
    }
    return NULL;
}

/*
 * Without the name of the process, the first assembly is taken for the entry assembly, but a dump
 * does not keep the order of loading. The lower this is, the sooner a module is listed.
 */
static unsigned entry_rank(const char *path)
{
    const char *name = path_base_name(path);

    if (starts_with(name, "System.") || starts_with(name, "Microsoft."))
        return 2;
    return is_named_as_a_folder(path) ? 0 : 1;
}

/* The executable if it is a single-file program, whose assemblies have no paths; or NULL. */
static const char *find_bundle(const struct heap_graph *graph, struct locator *locator)
{
    const char *executable = locator->executable;

    if (!executable)
        return NULL;
    if (locator_add_bundle(locator, 0, executable) && locator->bundles.count > 0)
        return executable;
    /* A core may be read where the file is not. */
    vec_for_each (class, &graph->classes) {
        if (is_core_library(class->module))
            return executable;
    }
    return NULL;
}

/* An assembly in a bundle is judged as if it lay beside that. */
static struct error *place_module(struct buffer *path, const char *bundle, const char *name)
{
    bool is_bundled = bundle && *name && path_base_name(name) == name;

    buffer_clear(path);
    if (is_bundled)
        buffer_append(path, bundle, (size_t)(path_base_name(bundle) - bundle));
    buffer_printf(path, "%s%s", name, is_bundled && !ends_with(name, ".dll") ? ".dll" : "");
    return buffer_check(path);
}

static struct error *learn_bundled_names(struct heap_graph *graph, const char *bundle)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    vec_for_each (class, &graph->classes) {
        TRY(place_module(&path, bundle, class->module));
        TRY(owner_table_add(&graph->owners, class->module,
                            owner_table_find(&graph->owners, buffer_string(&path))));
    }
    return NULL;
}

static struct error *learn_from_paths(struct heap_graph *graph, struct locator *locator)
{
    CLEANUP(module_list_deinit) struct module_list modules = {0};
    CLEANUP(ownership_deinit) struct ownership ownership = {&modules, locator};
    CLEANUP(buffer_deinit) struct buffer path = {0};
    const char *bundle = find_bundle(graph, locator);

    TRY(module_list_set_command(&modules, 0, bundle ?: "",
                                bundle ?: graph->origin.process_name ?: ""));
    for (size_t i = 0; i < locator->assembly_count; i++)
        TRY(module_list_add(&modules, 0, locator->assemblies[i]));
    for (unsigned rank = 0; rank <= 2; rank++) {
        vec_for_each (class, &graph->classes) {
            if (entry_rank(class->module) != rank)
                continue;
            TRY(place_module(&path, bundle, class->module));
            TRY(module_list_add(&modules, 0, buffer_string(&path)));
        }
    }
    TRY(heap_learn_owners(graph, &ownership, 0));
    return bundle ? learn_bundled_names(graph, bundle) : NULL;
}

struct error *heap_assign_owners(struct heap_graph *graph, struct locator *locator)
{
    if (graph->owners.owners.count == 0)
        TRY(learn_from_paths(graph, locator));
    graph->type_owners.count = 0;
    TRY(vec_extend_to(&graph->type_owners, heap_type_count(graph)));
    vec_for_each (class, &graph->classes) {
        enum owner *owner = &graph->type_owners.items[class->type];
        *owner = MAX(*owner, owner_by_choice(locator->settings,
                                             owner_table_find(&graph->owners, class->module),
                                             class->module, heap_type_name(graph, class->type)));
    }
    vec_for_each (root, &graph->roots) {
        if (is_named_static(root))
            root->owner = owner_by_choice(
                locator->settings, owner_table_find(&graph->owners, root->name), "", root->name);
    }
    return NULL;
}
