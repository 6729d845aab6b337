#include "snapshot/memory.h"

void memory_destroy(struct memory *memory)
{
    if (!memory)
        return;
    vec_deinit(&memory->mappings);
    vec_deinit(&memory->threads);
    arena_deinit(&memory->texts);
    memory->operations->destroy(memory);
}

static int compare_address(const void *key, const void *item)
{
    const uint64_t *address = key;
    const struct memory_mapping *mapping = item;

    return *address < mapping->start ? -1 : *address >= mapping->end;
}

const struct memory_mapping *memory_find_mapping(const struct memory *memory, uint64_t address)
{
    if (memory->mappings.count == 0)
        return NULL;
    return bsearch(&address, memory->mappings.items, memory->mappings.count,
                   sizeof(*memory->mappings.items), compare_address);
}
