#include "loaded_types.h"

#include "guard.h"
#include "loader.h"
#include "method_table.h"

enum {
    MAP_OF_TYPE_DEFINITIONS = 0,
    MOST_BLOCKS = 1 << 16,
    ADDRESS_BITS = 48,
    LARGEST_INSTANCE = 1 << 27,
};

struct block {
    uint64_t start;
    uint64_t end;
};

/* The DAC's callbacks take no context. */
static bool (*visitor)(uint64_t type);
static struct block blocks[MOST_BLOCKS];
static size_t block_count;

static void on_definition(uint32_t row, uint64_t type, void *context)
{
    (void)row, (void)context;
    if (type && !(read_u32(type) & TYPE_GENERICS))
        guarded(visitor, type);
}

static bool visit_assembly(uint64_t assembly)
{
    uint64_t module;
    uint32_t count;

    return CALL(sos, SOS_ASSEMBLY_MODULES, assembly, 1, &module, &count) &&
           CALL(sos, SOS_VISIT_MODULE_MAP, MAP_OF_TYPE_DEFINITIONS, module, on_definition, NULL);
}

static void on_block(uint64_t start, size_t size, int is_current)
{
    (void)is_current;
    if (block_count < MOST_BLOCKS)
        blocks[block_count++] = (struct block){start, start + size};
}

/* Finds the blocks of the loader heap that holds method tables. */
static bool find_blocks(uint64_t domain)
{
    uint64_t allocator;

    block_count = 0;
    return CALL(sos13, SOS13_DOMAIN_ALLOCATOR, domain, &allocator) &&
           visit_loader_heaps(allocator, "HighFrequencyHeap", on_block);
}

static bool seems_a_pointer(uint64_t word)
{
    return word >= PAGE && word >> ADDRESS_BITS == 0 && word % sizeof(word) == 0;
}

/* A class points back, in its third word, at the method table that its instantiations share. */
static bool has_class(uint64_t type, const struct method_table *table)
{
    uint64_t shared = table->class & 1 ? table->class - 1 : type;
    uint64_t class =
        seems_a_pointer(shared) ? read_word(shared + offsetof(struct method_table, class)) : 0;

    return seems_a_pointer(class) && read_word(class + 2 * sizeof(class)) == shared;
}

static bool seems_an_instantiation(uint64_t type, const struct method_table *table)
{
    return (table->flags & (TYPE_HAS_ELEMENTS | TYPE_GENERICS)) == TYPE_IS_INSTANTIATION &&
           table->base_size < LARGEST_INSTANCE && table->base_size % sizeof(uint64_t) == 0 &&
           seems_a_pointer(table->module) && seems_a_pointer(table->auxiliary) &&
           has_class(type, table);
}

/* No call lists instantiations, so this looks at every word. */
static void visit_instantiations(struct block block)
{
    struct method_table table;

    for (uint64_t at = block.start; at < block.end; at += sizeof(uint64_t)) {
        size_t got = read_memory(at, &table, sizeof(table));
        if (got == 0)
            at += PAGE - at % PAGE - sizeof(uint64_t);
        else if (got == sizeof(table) && seems_an_instantiation(at, &table))
            guarded(visitor, at);
    }
}

bool visit_loaded_types(bool (*visit)(uint64_t type))
{
    uint64_t domain;
    uint32_t count;

    visitor = visit;
    if (!CALL(sos, SOS_DOMAIN_LIST, 1, &domain, &count))
        return false;

    bool has_all = visit_assemblies(domain, visit_assembly);
    has_all &= find_blocks(domain);
    for (size_t i = 0; i < block_count; i++)
        visit_instantiations(blocks[i]);
    return has_all;
}
