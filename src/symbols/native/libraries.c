#include "symbols/native/libraries.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/match.h"
#include "symbols/ecma/pe.h"
#include "symbols/native/elf_symbols.h"
#include "symbols/native/kallsyms.h"
#include "symbols/native/precompiled.h"

enum {
    LARGEST_KALLSYMS = 256 << 20,
    SYMBOL_STORE_ID_DIGITS = 40, /* shorter ids are padded with zeroes there */
};

struct library {
    const char *build_id;
    struct symbol_table *table;
    struct buffer debug_link;
    bool has_symtab;
};

void libraries_deinit(struct libraries *libraries)
{
    vec_for_each (table, &libraries->tables)
        symbol_table_deinit(table);
    vec_deinit(&libraries->tables);
    interner_deinit(&libraries->builds);
}

static struct error *check_build(const struct library *library, int fd)
{
    struct elf_identity identity;

    if (!elf_identify(fd, 0, 0, &identity))
        return error_new("not a 64-bit ELF file");
    if (strcmp(identity.build_id, library->build_id) != 0)
        return error_new("it is not the build that ran, whose id is %s", library->build_id);
    return NULL;
}

static struct error *accept_aot_program(void *context, int fd)
{
    const struct library *library = context;

    return check_build(library, fd) ?: symbol_table_add_native_calls(library->table, fd);
}

static struct error *accept_library(void *context, int fd)
{
    struct library *library = context;

    TRY(check_build(library, fd));
    if (library->debug_link.size == 0)
        elf_append_debug_link(&library->debug_link, fd);
    return symbol_table_add_elf(library->table, fd, &library->has_symtab);
}

static struct error *accept_debug_file(void *context, int fd)
{
    const struct library *library = context;

    TRY(accept_library(context, fd));
    return library->has_symtab ? NULL : error_new("it is stripped");
}

static void find_library(struct file_search *search, const char *path, const char *store_id)
{
    const char *name = path_base_name(path);

    search_at(search, "%s", path);
    search_in_directories(search, "%s", name);
    search_in_directories(search, "%s", path);
    search_in_directories(search, "%s/elf-buildid-%s/%s", name, store_id, name);
}

static void find_debug_file(struct file_search *search, const char *path, const char *store_id)
{
    const struct library *library = search->context;
    const char *id = library->build_id;
    const char *link = buffer_string(&library->debug_link);
    const char *name = path_base_name(path);
    int directory = (int)(name - path);
    char installed[PATH_MAX];

    snprintf(installed, sizeof(installed), "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
    search_in_directories(search, ".build-id/%.2s/%s.debug", id, id + 2);
    search_in_directories(search, "_.debug/elf-buildid-sym-%s/_.debug", store_id);
    search_in_directories(search, "%s/debuginfo", id);
    search_in_directories(search, "%s.dbg", name);
    search_in_directories(search, "%s.debug", name);
    search_in_directories(search, "%s", name);
    search_at(search, "%s", installed);
    search_here(search, installed);
    search_at(search, "%s.dbg", path);
    if (!*link)
        return;
    search_in_directories(search, "%s", link);
    search_at(search, "%.*s%s", directory, path, link);
    search_at(search, "%.*s.debug/%s", directory, path, link);
    search_at(search, "/usr/lib/debug%.*s%s", directory, path, link);
}

/* As Microsoft's symbol server and debuginfod name the file. */
static void fetch_debug_file(struct file_search *search, struct symbol_server *server,
                             const char *path, const char *store_id)
{
    const struct library *library = search->context;
    char key[PATH_MAX];

    snprintf(key, sizeof(key), "_.debug/elf-buildid-sym-%s/_.debug", store_id);
    search_server(search, server, key, path_base_name(path));
    snprintf(key, sizeof(key), "buildid/%s/debuginfo", library->build_id);
    search_server(search, server, key, path_base_name(path));
}

static void load_by_build_id(struct libraries *libraries, const struct locator *locator,
                             uint32_t process, const struct native_mapping *mapping)
{
    struct library library = {mapping->elf.build_id, vec_last(&libraries->tables)};
    struct file_search file = {locator, process, accept_library, &library};
    struct file_search debug = {locator, process, accept_debug_file, &library};
    struct file_search program = {locator, process, accept_aot_program, &library};
    CLEANUP(buffer_deinit) struct buffer store_id = {0};

    buffer_puts(&store_id, library.build_id);
    buffer_repeat(&store_id, '0',
                  SYMBOL_STORE_ID_DIGITS - MIN(store_id.size, SYMBOL_STORE_ID_DIGITS));
    find_library(&file, mapping->path, buffer_string(&store_id));
    if (!library.has_symtab) {
        find_debug_file(&debug, mapping->path, buffer_string(&store_id));
        fetch_debug_file(&debug, &libraries->server, mapping->path, buffer_string(&store_id));
    }
    if (library.table->managed_size > 0)
        find_library(&program, mapping->path, buffer_string(&store_id));

    file.is_found |= debug.is_found;
    search_finish(&file, "symbols");
    error_destroy(debug.refusal);
    error_destroy(program.refusal);
    buffer_deinit(&library.debug_link);
}

static struct error *accept_precompiled(void *context, int fd)
{
    const struct library *library = context;
    CLEANUP(buffer_deinit) struct buffer id = {0};
    struct pe_file pe;

    TRY(pe_open(&pe, fd));
    buffer_hex(&id, pe.code_id, sizeof(pe.code_id));
    if (strcmp(buffer_string(&id), library->build_id) != 0)
        return error_new("it is not the build that ran, whose id is %s", library->build_id);
    return symbol_table_add_precompiled(library->table, fd);
}

static void load_precompiled(struct symbol_table *table, const struct locator *locator,
                             uint32_t process, const struct native_mapping *mapping)
{
    struct library library = {mapping->elf.build_id, table};
    struct file_search file = {locator, process, accept_precompiled, &library};

    search_at(&file, "%s", mapping->path);
    search_in_directories(&file, "%s", path_base_name(mapping->path));
    search_finish(&file, "names of precompiled methods");
}

static struct error *accept_any_assembly(void *table, int fd)
{
    return symbol_table_add_precompiled(table, fd);
}

static struct error *accept_any_library(void *table, int fd)
{
    bool has_symtab;

    return symbol_table_add_elf(table, fd, &has_symtab);
}

/* Only the running process can vouch for a file without a build id, and for the kernel. */
static void load_live(struct symbol_table *table, const struct locator *locator, uint32_t process,
                      const struct native_mapping *mapping)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct file_search search = {locator, process,
                                 glob_match("*.dll", mapping->path) ? accept_any_assembly
                                                                    : accept_any_library,
                                 table, .is_live_only = true};

    if (mapping->start >= KERNEL_START)
        error_destroy(read_file("/proc/kallsyms", LARGEST_KALLSYMS, &text)
                          ?: symbol_table_add_kallsyms(table, &text));
    else
        search_at(&search, "%s", mapping->path);
    error_destroy(search.refusal);
}

bool is_precompiled_assembly(const struct native_mapping *mapping)
{
    return *mapping->elf.build_id && glob_match("*.dll", mapping->path);
}

struct error *libraries_load(struct libraries *libraries, const struct locator *locator,
                             uint32_t process, const struct native_mapping *mapping,
                             uint32_t *table)
{
    CLEANUP(buffer_deinit) struct buffer build = {0};
    bool has_id = strlen(mapping->elf.build_id) > 2;

    if (has_id)
        buffer_puts(&build, mapping->elf.build_id);
    else
        buffer_printf(&build, "%u %s", mapping->start >= KERNEL_START ? 0 : process, mapping->path);
    TRY(buffer_check(&build));
    TRY(intern_string(&libraries->builds, buffer_string(&build), table));
    if (*table < libraries->tables.count)
        return NULL;

    TRY(vec_extend_to(&libraries->tables, (size_t)*table + 1));
    vec_last(&libraries->tables)->is_for_aot_data = libraries->is_for_aot_data;
    if (is_precompiled_assembly(mapping))
        load_precompiled(vec_last(&libraries->tables), locator, process, mapping);
    else if (has_id)
        load_by_build_id(libraries, locator, process, mapping);
    else if (locator->open_live)
        load_live(vec_last(&libraries->tables), locator, process, mapping);
    return NULL;
}
