#include "model/heap_index.h"

struct error *heap_index_init(struct heap_index *index, const struct heap_graph *graph)
{
    uint64_t previous = 0;

    *index = (struct heap_index){graph};
    TRY(vec_extend_to(&index->pages, graph->address_book.pages.count));
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        uint64_t code = packed_get(&graph->object_addresses, object);
        struct page_objects *page = &index->pages.items[code >> PAGE_WORD_BITS];

        if (LIKELY(page->first + page->count == object && code > previous))
            page->count++;
        else if (page->count == 0)
            *page = (struct page_objects){object, 1};
        else
            TRY(map_put(&index->strays, code, object));
        previous = code;
    }
    return NULL;
}

void heap_index_deinit(struct heap_index *index)
{
    vec_deinit(&index->pages);
    map_deinit(&index->strays);
}

/*
 * Objects of a page are mostly alike in size, so the distance to the address says how many to step
 * over. Should a few such steps not get there, it bisects.
 */
static uint32_t search_page(const struct packed *codes, struct page_objects page, uint64_t code)
{
    enum {
        MAX_GUESSES = 4
    };
    int64_t low = page.first;
    int64_t high = low + page.count - 1;
    int64_t at = low + (int64_t)(code % PAGE_WORDS * page.count / PAGE_WORDS);

    for (int guesses = 1; low <= high; guesses++) {
        int64_t distance = (int64_t)(code - packed_get(codes, (size_t)at));
        if (distance == 0)
            return (uint32_t)at;
        if (distance > 0)
            low = at + 1;
        else
            high = at - 1;
        at = guesses < MAX_GUESSES ? at + distance * page.count / PAGE_WORDS : (low + high) / 2;
        at = MAX(low, MIN(at, high));
    }
    return NO_OBJECT;
}

uint32_t heap_index_find_code(const struct heap_index *index, uint64_t code)
{
    struct page_objects page = index->pages.items[code >> PAGE_WORD_BITS];
    uint32_t object = search_page(&index->graph->object_addresses, page, code);

    return LIKELY(object != NO_OBJECT) ? object
                                       : (uint32_t)map_get(&index->strays, code, NO_OBJECT);
}

uint32_t heap_index_find(const struct heap_index *index, uint64_t address)
{
    uint64_t code;

    if (!address_find_code(&index->graph->address_book, address, &code))
        return NO_OBJECT;
    return heap_index_find_code(index, code);
}
