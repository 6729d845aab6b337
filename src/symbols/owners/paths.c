#include "symbols/owners/paths.h"

#include "base/file.h"
#include "base/match.h"

size_t assembly_name_length(const char *path)
{
    size_t length = strlen(path);
    const char *ending = path + length - MIN(length, strlen(".dll"));

    return glob_match(".dll", ending) || glob_match(".exe", ending) ? (size_t)(ending - path)
                                                                    : length;
}

bool is_same_assembly(const char *one, const char *other)
{
    size_t length = assembly_name_length(one);

    return length == assembly_name_length(other) && strncasecmp(one, other, length) == 0;
}

bool is_core_library(const char *name)
{
    return is_same_assembly(name, "System.Private.CoreLib") || is_same_assembly(name, "mscorlib");
}

static bool is_separator(char character)
{
    return character == '/' || character == '\\';
}

/* The length of the folder that holds the first `length` bytes of a path. */
static size_t parent_length(const char *path, size_t length)
{
    while (length > 0 && !is_separator(path[--length]))
        continue;
    return length;
}

bool is_in_framework(const char *path)
{
    size_t folder = parent_length(path, strlen(path));
    size_t framework = parent_length(path, folder);
    size_t shared = parent_length(path, framework);
    size_t root = parent_length(path, shared);

    if (shared - root == strlen("/shared") && starts_with(path + root + 1, "shared"))
        return isdigit((unsigned char)path[framework + 1]) &&
               strncmp(path + framework - strlen(".App"), ".App", strlen(".App")) == 0;
    return glob_match("*\\Windows\\Microsoft.NET\\*", path) ||
           glob_match("*\\Windows\\assembly\\*", path);
}

bool is_named_as_a_folder(const char *path)
{
    const char *name = path_base_name(path);
    size_t length = assembly_name_length(name);

    for (const char *at = path; length > 0 && at + length < name; at++) {
        if (is_separator(*at) && strncmp(at + 1, name, length) == 0 &&
            (is_separator(at[length + 1]) || at[length + 1] == '.'))
            return true;
    }
    return false;
}

/* A PDB is written to PROJECT/obj/..., and this is the length of PROJECT, or 0. */
static size_t project_length(const char *pdb_path)
{
    const char *obj = strstr(pdb_path, "/obj/") ?: strstr(pdb_path, "\\obj\\");

    return obj ? (size_t)(obj - pdb_path) : 0;
}

bool share_first_word(const char *one, const char *other)
{
    size_t length = strcspn(one, ".");

    return length == strcspn(other, ".") && strncmp(one, other, length) == 0;
}

/* A reproducible build calls its repository "/_", as those of many packages do. */
bool is_built_with(const struct managed_module *module, const struct managed_module *entry)
{
    bool is_namesake = share_first_word(path_base_name(module->path), path_base_name(entry->path));
    size_t project = project_length(entry->pdb_path);
    size_t tree = parent_length(entry->pdb_path, project) ?: project;

    if (tree == 0 || !*module->pdb_path)
        return is_namesake;
    if (strncmp(module->pdb_path, entry->pdb_path, tree + 1) != 0)
        return false;
    return is_namesake || !starts_with(entry->pdb_path, "/_") || tree > strlen("/_/src");
}

bool shares_output_folder(const struct managed_module *one, const struct managed_module *other)
{
    size_t length = project_length(one->pdb_path);

    return length > 0 && length == project_length(other->pdb_path) &&
           strncmp(one->pdb_path, other->pdb_path, length) == 0;
}
