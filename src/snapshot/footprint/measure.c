#include "snapshot/footprint/measure.h"

#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "snapshot/footprint/owners.h"
#include "snapshot/window.h"

#define SMALLEST_NAMED_FILE MB
#define CORE_PAGE (4 * KB)

/* Under W^X the runtime keeps its code and its loader heaps in a file in memory. */
static bool is_double_mapped(const struct memory_mapping *mapping)
{
    return starts_with(mapping->path, "/memfd:doublemapper");
}

static const char *name_file(const char *path, uint64_t bytes)
{
    if (glob_match("*.dll", path) || glob_match("*.dll" DELETED_FILE, path))
        return "assemblies";
    if (glob_match("*.so", path) || glob_match("*.so.*", path))
        return "native libraries";
    return bytes >= SMALLEST_NAMED_FILE ? path : "small files";
}

static struct error *claim_rest(struct page_set *pages, const struct memory_mapping *mapping,
                                struct footprint *footprint)
{
    uint64_t bytes = page_set_claim(pages, mapping->start, mapping->end);
    bool is_code = mapping->access & PF_X;

    if (is_double_mapped(mapping) || (is_code && !*mapping->path))
        return footprint_add(footprint, MEMORY_RUNTIME, bytes,
                             is_code ? "compiled code" : "loader heaps");
    if (strcmp(mapping->path, "[heap]") == 0)
        return footprint_add(footprint, MEMORY_MALLOC, bytes, "the program break");
    if (is_shared_memory(mapping))
        return footprint_add(footprint, MEMORY_OTHER, bytes, "shared memory");
    if (*mapping->path != '/')
        return footprint_add(footprint, MEMORY_OTHER, bytes, "anonymous memory");
    return footprint_add(footprint, MEMORY_FILES, bytes, "%s", name_file(mapping->path, bytes));
}

static const char *find_allocator(const struct page_set *pages)
{
    static const char *const names[] = {"jemalloc", "tcmalloc", "mimalloc", "musl"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        vec_for_each (area, &pages->areas) {
            if (area->mapping.access & PF_X && strstr(path_base_name(area->mapping.path), names[i]))
                return names[i];
        }
    }
    return NULL;
}

struct error *footprint_measure(struct memory *memory, struct snapshot *snapshot,
                                struct page_set *pages, const struct observer *observer,
                                struct footprint *footprint)
{
    footprint->now.threads = memory->threads.count;
    footprint->allocator = find_allocator(pages);
    if (snapshot) {
        TRY(claim_objects(snapshot, pages, footprint));
        TRY(claim_runtime(snapshot, pages, footprint));
        footprint->defect = snapshot->defect;
    }
    TRY(claim_arenas(memory, pages, footprint));
    TRY(claim_mapped_blocks(memory, pages, observer, footprint));
    vec_for_each (area, &pages->areas)
        TRY(claim_rest(pages, &area->mapping, footprint));
    return NULL;
}

/* Only what the core holds, so that a damaged list of regions cannot stand for endless pages. */
static struct error *add_core_pages(struct snapshot *snapshot, struct page_set *pages,
                                    struct page_area *area)
{
    static const uint8_t zeroes[CORE_PAGE];
    CLEANUP(window_deinit) struct window window = {snapshot->memory, MB, area->mapping.end};
    const uint8_t *page;

    for (uint64_t at = area->mapping.start;
         at < area->mapping.end && (page = window_at(&window, at, CORE_PAGE)); at += CORE_PAGE) {
        TRY(observer_check(snapshot->observer));
        if (memcmp(page, zeroes, CORE_PAGE) != 0 || snapshot_find_region(snapshot, at))
            TRY(page_set_add(pages, area, at));
    }
    return window_check(&window);
}

struct error *footprint_measure_core(struct snapshot *snapshot, struct footprint *footprint)
{
    CLEANUP(page_set_deinit) struct page_set pages = {CORE_PAGE};
    struct page_area *area;

    footprint->is_of_core = true;
    vec_for_each (mapping, &snapshot->memory->mappings) {
        TRY(page_set_add_area(&pages, *mapping, &area));
        if (area && mapping->access & PF_R && (!*mapping->path || is_shared_memory(mapping)))
            TRY(add_core_pages(snapshot, &pages, area));
    }
    return footprint_measure(snapshot->memory, snapshot, &pages, snapshot->observer, footprint);
}
