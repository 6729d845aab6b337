#include "symbols/owners/deps.h"

#include "base/file.h"
#include "base/json_tree.h"

/* A "reference" is a file that the project names directly, which may be anybody's. */
static enum owner owner_of_library(const struct json_node *library)
{
    const char *type = json_member_text(library, "type");

    return strcmp(type, "project") == 0       ? OWNER_USER
           : strcmp(type, "package") == 0     ? OWNER_PACKAGE
           : strcmp(type, "runtimepack") == 0 ? OWNER_RUNTIME
                                              : OWNER_UNKNOWN;
}

static struct error *add_files(struct owner_table *table, const struct json_node *files,
                               enum owner owner)
{
    json_for_each (file, files)
        TRY(owner_table_add(table, path_base_name(file->key), owner));
    return NULL;
}

static struct error *add_target(struct owner_table *files, const struct json_node *root)
{
    CLEANUP(owner_table_deinit) struct owner_table libraries = {0};
    const char *name = json_member_text(json_member(root, "runtimeTarget"), "name");

    json_for_each (library, json_member(root, "libraries"))
        TRY(owner_table_add(&libraries, library->key, owner_of_library(library)));
    json_for_each (library, json_member(json_member(root, "targets"), name)) {
        enum owner owner = owner_table_find(&libraries, library->key);
        TRY(add_files(files, json_member(library, "runtime"), owner));
        TRY(add_files(files, json_member(library, "runtimeTargets"), owner));
    }
    return NULL;
}

struct error *deps_parse(struct owner_table *files, const char *json, size_t size)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct json_node *root;

    TRY(json_tree_parse(&arena, json, size, &root));
    return add_target(files, root);
}
