#include "symbols/native/aot_heap.h"

#include <stdio.h>

#include "base/file.h"
#include "base/match.h"
#include "clr/aot_names.h"
#include "model/heap_assembly.h"
#include "model/heap_index.h"
#include "symbols/native/libraries.h"
#include "symbols/owners/heap_owners.h"

#define STATICS_TYPE "[static fields]"

enum {
    MOST_STRAY_BYTES = 16
};

struct naming {
    struct heap_graph *graph;
    struct buffer path;
    const char *program; /* without its folder */
    struct libraries libraries;
    const struct symbol_table *symbols;
    struct module_list modules;
    struct ownership ownership;
    struct interner old_names;
    struct buffer name;
    struct buffer assembly;
};

static void naming_deinit(struct naming *naming)
{
    buffer_deinit(&naming->path);
    libraries_deinit(&naming->libraries);
    ownership_deinit(&naming->ownership);
    module_list_deinit(&naming->modules);
    interner_deinit(&naming->old_names);
    buffer_deinit(&naming->name);
    buffer_deinit(&naming->assembly);
}

static struct error *accept_any_build(void *identity, int fd)
{
    return elf_identify(fd, 0, 0, identity) ? NULL : error_new("not a 64-bit ELF file");
}

/* The runtime may leave some stray characters after the path, so shorter ones are tried too. */
static void find_program(struct buffer *path, const struct locator *locator,
                         struct elf_identity *identity)
{
    struct file_search search = {locator, 0, accept_any_build, identity};
    size_t whole = path->size;

    for (; path->size > 0 && whole - path->size <= MOST_STRAY_BYTES; path->size--) {
        const char *name = path_base_name(buffer_string(path));
        search_in_directories(&search, "%s.dbg", name);
        search_in_directories(&search, "%s", name);
        search_at(&search, "%s", buffer_string(path));
        if (search.is_found)
            break;
    }
    error_destroy(search.refusal);
    if (!search.is_found)
        buffer_clear(path);
}

/* dotnet-gcdump and .NET 8 do not tell the build, so it is taken to be the one at hand. */
static struct error *load_symbols(struct naming *naming, const struct locator *locator)
{
    const struct aot_image *image = &naming->graph->origin.image;
    struct native_mapping mapping = {0};
    uint32_t table;

    buffer_puts(&naming->path, image->path);
    find_program(&naming->path, locator, &mapping.elf);
    TRY(buffer_check(&naming->path));
    mapping.path = naming->path.size > 0 ? buffer_string(&naming->path) : image->path;
    naming->program = path_base_name(mapping.path);
    if (image->build_id && *image->build_id)
        snprintf(mapping.elf.build_id, sizeof(mapping.elf.build_id), "%s", image->build_id);
    naming->libraries.is_for_aot_data = true;
    TRY(libraries_load(&naming->libraries, locator, 0, &mapping, &table));
    naming->symbols = &naming->libraries.tables.items[table];
    return NULL;
}

static bool is_unnamed(const char *type)
{
    return starts_with(type, UNNAMED_TYPE_PREFIX);
}

/* NULL unless the type has no name yet, and a symbol starts just where it does. */
static const char *symbol_of(const struct naming *naming, const char *type)
{
    if (!is_unnamed(type))
        return NULL;

    uint64_t offset =
        strtoull(type + strlen(UNNAMED_TYPE_PREFIX), NULL, 16) - naming->graph->origin.image.base;
    const struct native_symbol *symbol = symbol_table_find(naming->symbols, offset);
    return symbol && symbol->start == offset ? symbol->name : NULL;
}

/* In another build, few types would lie where a type does in this one. */
static bool symbols_fit(const struct naming *naming)
{
    size_t unnamed = 0, found = 0;

    for (uint32_t type = 0; type < heap_type_count(naming->graph); type++) {
        unnamed += is_unnamed(heap_type_name(naming->graph, type));
        found += symbol_of(naming, heap_type_name(naming->graph, type)) != NULL;
    }
    return found >= unnamed - unnamed / 10;
}

/* Leaves the type's name and its assembly's file in the naming, and says whose they are. */
static bool demangle_type(struct naming *naming, const char *symbol, enum owner *owner)
{
    buffer_clear(&naming->name);
    buffer_clear(&naming->assembly);
    if (!clr_append_aot_type(&naming->name, &naming->assembly, symbol, naming->program))
        return false;
    *owner = ownership_of_assembly(&naming->ownership, 0, buffer_string(&naming->assembly));
    buffer_puts(&naming->assembly, ".dll");
    return true;
}

static struct error *name_class(struct naming *naming, uint32_t class)
{
    struct heap_graph *graph = naming->graph;
    struct heap_class old = graph->classes.items[class];
    const char *name = interner_get(&naming->old_names, old.type);
    const char *symbol = symbol_of(naming, name) ?: "";
    enum owner owner;

    if (!demangle_type(naming, symbol, &owner))
        return heap_name_class(graph, class,
                               starts_with(symbol, AOT_STATICS_TYPE_SYMBOL) ? STATICS_TYPE : name,
                               old.module);
    TRY(buffer_check(&naming->name) ?: buffer_check(&naming->assembly));
    TRY(owner_table_add(&graph->owners, buffer_string(&naming->assembly), owner));
    return heap_name_class(graph, class, buffer_string(&naming->name),
                           buffer_string(&naming->assembly));
}

static bool holds_statics(const struct heap_graph *graph, uint32_t object)
{
    return strcmp(heap_type_name(graph, heap_object_type(graph, object)), STATICS_TYPE) == 0;
}

static struct error *add_statics(struct heap_graph *graph, uint32_t object, const char *name)
{
    struct heap_references fields = heap_object_references(graph, object);

    for (size_t i = 0; i < fields.count; i++)
        TRY(heap_add_root(graph, fields.objects[i], ROOT_STATIC, name));
    return NULL;
}

/* The symbols tell the class, but not the field. */
static struct error *name_statics(struct naming *naming, const char *class, uint32_t object)
{
    CLEANUP(buffer_deinit) struct buffer symbol = {0};
    enum owner owner;

    buffer_printf(&symbol, AOT_TYPE_SYMBOL "%zu%s", strlen(class), class);
    if (!demangle_type(naming, buffer_string(&symbol), &owner))
        return buffer_check(&symbol);
    buffer_puts(&naming->name, ".?");
    TRY(buffer_check(&naming->name));
    if (owner == OWNER_USER)
        TRY(owner_table_add(&naming->graph->owners, buffer_string(&naming->name), owner));
    return add_statics(naming->graph, object, buffer_string(&naming->name));
}

/* The objects that hold statics are pinned, so they are still where the walk saw them. */
static struct error *add_named_statics(struct naming *naming, int memory)
{
    CLEANUP(heap_index_deinit) struct heap_index index = {0};

    TRY(heap_index_init(&index, naming->graph));
    vec_for_each (symbol, &naming->symbols->symbols) {
        uint64_t address;
        if (!starts_with(symbol->name, AOT_STATICS_SYMBOL) ||
            ends_with(symbol->name, "__PreInitData") ||
            pread(memory, &address, sizeof(address),
                  (off_t)(naming->graph->origin.image.base + symbol->start)) != sizeof(address))
            continue;
        uint32_t object = heap_index_find(&index, address);
        if (object != NO_OBJECT && holds_statics(naming->graph, object))
            TRY(name_statics(naming, symbol->name + strlen(AOT_STATICS_SYMBOL), object));
    }
    return NULL;
}

static struct error *add_unnamed_statics(struct heap_graph *graph)
{
    uint32_t type;

    if (!heap_find_type(graph, STATICS_TYPE, &type))
        return NULL;
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        if (heap_object_type(graph, object) == type)
            TRY(add_statics(graph, object, ""));
    }
    return NULL;
}

struct error *heap_name_from_symbols(struct heap_graph *graph, struct locator *locator, int memory)
{
    const struct aot_image *image = &graph->origin.image;
    CLEANUP(naming_deinit) struct naming naming = {graph};

    if (!image->base || !image->path || heap_count_unnamed_types(graph) == 0)
        return NULL;
    TRY(load_symbols(&naming, locator));
    if (!symbols_fit(&naming))
        return NULL;

    naming.ownership = (struct ownership){&naming.modules, locator};
    TRY(module_list_set_command(&naming.modules, 0, naming.program, naming.program));
    naming.old_names = TAKE_AND_RESET(graph->type_names, (struct interner){0});
    for (uint32_t class = 0; class < graph->classes.count; class ++)
        TRY(name_class(&naming, class));
    TRY(memory >= 0 ? add_named_statics(&naming, memory) : add_unnamed_statics(graph));
    TRY(heap_seal(graph));
    return heap_assign_owners(graph, locator);
}
