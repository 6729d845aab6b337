#include "snapshot/footprint/pages.h"

enum {
    WORD_BITS = 64
};

void page_set_deinit(struct page_set *pages)
{
    vec_for_each (area, &pages->areas)
        vec_deinit(&area->bits);
    vec_deinit(&pages->areas);
    arena_deinit(&pages->texts);
}

struct error *page_set_add_area(struct page_set *pages, struct memory_mapping mapping,
                                struct page_area **area)
{
    uint64_t taken = pages->areas.count > 0 ? vec_last(&pages->areas)->mapping.end : 0;

    *area = NULL;
    if (mapping.start < taken || mapping.end <= mapping.start || mapping.end > INT64_MAX ||
        (mapping.start | mapping.end) % pages->page_size != 0)
        return NULL;
    TRY_ALLOC(mapping.path = arena_string(&pages->texts, mapping.path));
    TRY(vec_push(&pages->areas, (struct page_area){mapping}));
    *area = vec_last(&pages->areas);
    return NULL;
}

struct error *page_set_add(const struct page_set *pages, struct page_area *area, uint64_t address)
{
    uint64_t page = (address - area->mapping.start) / pages->page_size;

    TRY(vec_extend_to(&area->bits, page / WORD_BITS + 1));
    area->bits.items[page / WORD_BITS] |= UINT64_C(1) << page % WORD_BITS;
    return NULL;
}

uint64_t page_set_next(const struct page_set *pages, const struct page_area *area, uint64_t address)
{
    uint64_t page = excess(address, area->mapping.start) / pages->page_size;

    for (; page / WORD_BITS < area->bits.count; page += WORD_BITS - page % WORD_BITS) {
        uint64_t rest = area->bits.items[page / WORD_BITS] >> page % WORD_BITS;
        if (rest)
            return area->mapping.start +
                   (page + (unsigned)__builtin_ctzll(rest)) * pages->page_size;
    }
    return area->mapping.end;
}

static size_t first_area_ending_after(const struct page_set *pages, uint64_t address)
{
    size_t low = 0;

    for (size_t high = pages->areas.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (pages->areas.items[middle].mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t claim_page(const struct page_set *pages, struct page_area *area, uint64_t address)
{
    uint64_t page = (address - area->mapping.start) / pages->page_size;

    area->bits.items[page / WORD_BITS] &= ~(UINT64_C(1) << page % WORD_BITS);
    return pages->page_size;
}

static uint64_t measure(struct page_set *pages, uint64_t start, uint64_t end, bool claims)
{
    uint64_t bytes = 0, size = pages->page_size;

    for (size_t i = first_area_ending_after(pages, start);
         start < end && i < pages->areas.count && pages->areas.items[i].mapping.start < end; i++) {
        struct page_area *area = &pages->areas.items[i];
        for (uint64_t at = page_set_next(pages, area, start); at < MIN(end, area->mapping.end);
             at = page_set_next(pages, area, at + size))
            bytes += claims ? claim_page(pages, area, at) : MIN(at + size, end) - MAX(at, start);
    }
    return bytes;
}

uint64_t page_set_count(struct page_set *pages, uint64_t start, uint64_t end)
{
    return measure(pages, start, end, false);
}

uint64_t page_set_claim(struct page_set *pages, uint64_t start, uint64_t end)
{
    return measure(pages, start, end, true);
}
