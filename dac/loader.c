#include "loader.h"

#include <string.h>

#include "guard.h"

enum {
    MOST_ASSEMBLIES = 1 << 18,
    MOST_LOADER_HEAPS = 32,
};

static uint64_t assemblies[MOST_ASSEMBLIES];

static bool list_assemblies(uint64_t domain)
{
    uint32_t count;

    return CALL(sos, SOS_ASSEMBLY_LIST, domain, MOST_ASSEMBLIES, assemblies, &count);
}

/* The DAC fills the list as it goes, so those before a fault are there. */
bool visit_assemblies(uint64_t domain, bool (*visit)(uint64_t assembly))
{
    guarded(list_assemblies, domain);
    for (size_t i = 0; i < MOST_ASSEMBLIES && assemblies[i]; i++)
        guarded(visit, assemblies[i]);
    return assemblies[0];
}

bool visit_loader_heaps(uint64_t allocator, const char *name, block_visitor *visit)
{
    const char *names[MOST_LOADER_HEAPS];
    uint64_t heaps[MOST_LOADER_HEAPS];
    uint32_t count, kinds[MOST_LOADER_HEAPS];
    bool has_any = false;

    if (!CALL(sos13, SOS13_LOADER_HEAP_NAMES, MOST_LOADER_HEAPS, names, &count) ||
        !CALL(sos13, SOS13_LOADER_HEAPS, allocator, MOST_LOADER_HEAPS, heaps, kinds, &count))
        return false;
    for (uint32_t i = 0; i < MIN(count, MOST_LOADER_HEAPS); i++) {
        if (heaps[i] && (!name || strcmp(names[i], name) == 0))
            has_any |= CALL(sos13, SOS13_VISIT_LOADER_HEAP, heaps[i], kinds[i], visit);
    }
    return has_any;
}
