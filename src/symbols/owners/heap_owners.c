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

static struct error *learn_from_paths(struct heap_graph *graph, struct locator *locator)
{
    CLEANUP(module_list_deinit) struct module_list modules = {0};
    CLEANUP(ownership_deinit) struct ownership ownership = {&modules, locator};

    TRY(module_list_set_command(&modules, 0, "", graph->origin.process_name ?: ""));
    for (size_t i = 0; i < locator->assembly_count; i++)
        TRY(module_list_add(&modules, 0, locator->assemblies[i]));
    for (unsigned rank = 0; rank <= 2; rank++) {
        vec_for_each (class, &graph->classes) {
            if (entry_rank(class->module) == rank)
                TRY(module_list_add(&modules, 0, class->module));
        }
    }
    return heap_learn_owners(graph, &ownership, 0);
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
