#include "model/heap_index.h"

enum {
    MAX_GUESSES = 4,
    LOOK_AHEAD = 8
};

/* How many objects from `first` on lie in its page, each above the one before. */
static uint32_t count_in_order(const struct packed *codes, uint32_t first)
{
    uint64_t previous = packed_get(codes, first);
    uint64_t last = previous | (PAGE_WORDS - 1);
    uint32_t object = first + 1;

    for (; object < codes->count; object++) {
        uint64_t code = packed_get(codes, object);
        if (code <= previous || code > last)
            break;
        previous = code;
    }
    return object - first;
}

struct error *heap_index_init(struct heap_index *index, const struct heap_graph *graph)
{
    *index = (struct heap_index){graph};
    TRY(vec_extend_to(&index->pages, graph->address_book.pages.count));
    for (uint32_t object = 0; object < heap_object_count(graph);) {
        uint64_t code = packed_get(&graph->object_addresses, object);
        struct page_objects *page = &index->pages.items[code >> PAGE_WORD_BITS];

        if (page->count == 0) {
            *page = (struct page_objects){object, count_in_order(&graph->object_addresses, object)};
            object += page->count;
        } else {
            TRY(map_put(&index->strays, code, object++));
        }
    }
    return NULL;
}

void heap_index_deinit(struct heap_index *index)
{
    vec_deinit(&index->pages);
    map_deinit(&index->strays);
}

/* Where the object would be if those of its page were evenly spread. */
static uint32_t guess_object(struct page_objects page, uint64_t code)
{
    return page.first + (uint32_t)(code % PAGE_WORDS * page.count / PAGE_WORDS);
}

/*
 * Objects of a page are mostly alike in size, so the distance to the address says how many to step
 * over. Should a few such steps not get there, it bisects.
 */
static inline uint32_t search_page(const struct packed *codes, struct page_objects page,
                                   uint64_t code)
{
    int64_t low = page.first;
    int64_t high = low + page.count - 1;
    int64_t at = guess_object(page, code);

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

static inline uint32_t find_code(const struct heap_index *index, uint64_t code)
{
    struct page_objects page = index->pages.items[code >> PAGE_WORD_BITS];
    uint32_t object = search_page(&index->graph->object_addresses, page, code);

    return object != NO_OBJECT ? object : (uint32_t)map_get(&index->strays, code, NO_OBJECT);
}

uint32_t *heap_index_resolve(const struct heap_index *index, struct packed codes)
{
    const struct packed addresses = index->graph->object_addresses;
    uint32_t *objects = (uint32_t *)codes.bytes;

    for (size_t i = 0; i < codes.count; i++) {
        /* References lead anywhere, so the page and then the objects are fetched well ahead. */
        if (i + 2 * LOOK_AHEAD < codes.count) {
            uint64_t far = packed_get(&codes, i + 2 * LOOK_AHEAD);
            uint64_t near = packed_get(&codes, i + LOOK_AHEAD);
            uint32_t guess = guess_object(index->pages.items[near >> PAGE_WORD_BITS], near);
            __builtin_prefetch(&index->pages.items[far >> PAGE_WORD_BITS]);
            __builtin_prefetch(addresses.bytes + guess * addresses.width);
        }
        objects[i] = find_code(index, packed_get(&codes, i));
    }
    return objects;
}

uint32_t heap_index_find(const struct heap_index *index, uint64_t address)
{
    uint64_t code;

    if (!address_find_code(&index->graph->address_book, address, &code))
        return NO_OBJECT;
    return find_code(index, code);
}
