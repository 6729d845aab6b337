#include "symbols/owners/deps.h"

#include <jansson.h>

#include "base/file.h"

/* A "reference" is a file that the project names directly, which may be anybody's. */
static enum owner owner_of_library(const json_t *library)
{
    const char *type = json_string_value(json_object_get(library, "type")) ?: "";

    return strcmp(type, "project") == 0       ? OWNER_USER
           : strcmp(type, "package") == 0     ? OWNER_PACKAGE
           : strcmp(type, "runtimepack") == 0 ? OWNER_RUNTIME
                                              : OWNER_UNKNOWN;
}

static struct error *add_files(struct owner_table *table, json_t *files, enum owner owner)
{
    for (void *file = json_object_iter(files); file; file = json_object_iter_next(files, file))
        TRY(owner_table_add(table, path_base_name(json_object_iter_key(file)), owner));
    return NULL;
}

static struct error *add_target(struct owner_table *files, const json_t *root)
{
    const json_t *name = json_object_get(json_object_get(root, "runtimeTarget"), "name");
    json_t *target =
        json_object_get(json_object_get(root, "targets"), json_string_value(name) ?: "");
    const json_t *libraries = json_object_get(root, "libraries");

    for (void *at = json_object_iter(target); at; at = json_object_iter_next(target, at)) {
        enum owner owner = owner_of_library(json_object_get(libraries, json_object_iter_key(at)));
        const json_t *assets = json_object_iter_value(at);
        TRY(add_files(files, json_object_get(assets, "runtime"), owner));
        TRY(add_files(files, json_object_get(assets, "runtimeTargets"), owner));
    }
    return NULL;
}

struct error *deps_parse(struct owner_table *files, const char *json, size_t size)
{
    size_t mark = size >= 3 && memcmp(json, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t fault;
    json_auto_t *root = json_loadb(json + mark, size - mark, 0, &fault);

    return root ? add_target(files, root) : error_new("line %d: %s", fault.line, fault.text);
}
