/*
 * What the C library maps for one purpose: a stack, or a large block of malloc. The kernel joins
 * such mappings with their neighbours, so they are told by the records that they hold.
 */
#include "base/units.h"
#include "snapshot/footprint/owners.h"
#include "snapshot/window.h"

#define LONGEST_SEARCH (256 * MB) /* without a find, in one mapping */
#define SMALLEST_STACK (16 * KB)
#define LARGEST_STACK (4 * GB)
#define LARGEST_GUARD MB
#define LARGEST_DESCRIPTOR (4 * KB)

enum {
    CHUNK_IS_MAPPED = 2
};

struct search {
    struct page_set *pages;
    struct window window;
    uint64_t stack_bytes;
    uint64_t block_bytes;
};

static void search_deinit(struct search *search)
{
    window_deinit(&search->window);
}

/* It starts a page, with no chunk before it and a size of whole pages. */
static bool claim_block(struct search *search, const struct memory_mapping *mapping,
                        uint64_t address, const uint8_t *page)
{
    uint64_t size = load_u64(page + sizeof(uint64_t)) - CHUNK_IS_MAPPED;

    if (load_u64(page) != 0 || size == 0 || size % search->pages->page_size != 0 ||
        size > mapping->end - address)
        return false;
    search->block_bytes += page_set_claim(search->pages, address, address + size);
    return true;
}

/* In glibc and in musl, a thread's descriptor ends its stack, and has that one's start and size. */
static bool claim_stack(struct search *search, const struct memory_mapping *mapping,
                        uint64_t address, const uint8_t *page)
{
    uint64_t page_size = search->pages->page_size;

    for (size_t at = 0; at + 2 * sizeof(uint64_t) <= page_size; at += sizeof(uint64_t)) {
        uint64_t start = load_u64(page + at), size = load_u64(page + at + sizeof(uint64_t));
        if (start % page_size != 0 || size < SMALLEST_STACK || size > LARGEST_STACK ||
            start > address || start + LARGEST_GUARD < mapping->start ||
            start + size > mapping->end || start + size - (address + at) > LARGEST_DESCRIPTOR)
            continue;
        search->stack_bytes +=
            page_set_claim(search->pages, MAX(start, mapping->start), start + size);
        return true;
    }
    return false;
}

static bool claim_at(struct search *search, const struct memory_mapping *mapping, uint64_t address)
{
    const uint8_t *page = window_at(&search->window, address, search->pages->page_size);

    return page && (claim_block(search, mapping, address, page) ||
                    claim_stack(search, mapping, address, page));
}

static void search_area(struct search *search, const struct page_area *area)
{
    const struct memory_mapping *mapping = &area->mapping;
    uint64_t size = search->pages->page_size, last = mapping->end - size, searched = 0;

    /* Most stacks end their mapping, and then need not be read. */
    if (page_set_next(search->pages, area, last) == last)
        claim_at(search, mapping, last);
    for (uint64_t at = page_set_next(search->pages, area, mapping->start);
         at < mapping->end && searched < LONGEST_SEARCH;
         at = page_set_next(search->pages, area, at + size))
        searched = claim_at(search, mapping, at) ? 0 : searched + size;
}

struct error *claim_mapped_blocks(struct memory *memory, struct page_set *pages,
                                  const struct observer *observer, struct footprint *footprint)
{
    CLEANUP(search_deinit) struct search search = {pages, {memory, pages->page_size}};

    vec_for_each (area, &pages->areas) {
        const struct memory_mapping *mapping = &area->mapping;
        TRY(observer_check(observer));
        if (strcmp(mapping->path, "[stack]") == 0)
            search.stack_bytes += page_set_claim(pages, mapping->start, mapping->end);
        else if (is_anonymous_data(mapping))
            search_area(&search, area);
    }
    TRY(window_check(&search.window));
    TRY(footprint_add(footprint, MEMORY_MALLOC, search.block_bytes, "large blocks, in use"));
    return footprint_add(footprint, MEMORY_STACKS, search.stack_bytes, "stacks");
}
