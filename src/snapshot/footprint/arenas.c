/*
 * The arenas of glibc's malloc, as they have been laid out since 2.27. They are found without
 * symbols, and read without their locks, so every link is checked.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/match.h"
#include "base/units.h"
#include "snapshot/footprint/owners.h"
#include "snapshot/window.h"

#define HEAP_ALIGNMENT (64 * MB) /* of the heaps of all arenas but the main one */
#define LARGEST_DATA MB          /* of the C library */

/* In struct malloc_state. */
enum {
    ARENA_FLAGS = 4,
    ARENA_TOP = 96,
    ARENA_BINS = 112,
    ARENA_BINS_END = 2144,
    ARENA_NEXT = 2160,
    ARENA_SIZE = 2184,
    ARENA_LARGEST_SIZE = 2192,
    IS_NOT_CONTIGUOUS = 2,
};

/* In struct heap_info, and in a chunk. */
enum {
    HEAP_PREVIOUS = 8,
    HEAP_WRITABLE_SIZE = 24,
    LONGEST_HEAP_HEADER = 64,
    CHUNK_SIZE = 8,
    CHUNK_NEXT = 16,
    CHUNK_PREVIOUS = 24,
    CHUNK_FLAGS = 7,
    PREVIOUS_IS_USED = 1,
    CHUNK_ALIGNMENT = 16,
    SMALLEST_CHUNK = 32,
};

/* These end a list that has become a ring, and bound the time. */
enum {
    MOST_ARENAS = 1 << 12,
    MOST_HEAPS = 1 << 16,
    MOST_FREE_CHUNKS = 1 << 22,
};

struct reader {
    struct window window;
    struct page_set *pages;
    size_t heaps;
    size_t chunks;
};

static void reader_deinit(struct reader *reader)
{
    window_deinit(&reader->window);
}

static uint64_t word_at(struct reader *reader, uint64_t address)
{
    return window_number(&reader->window, address, sizeof(uint64_t));
}

static uint64_t chunk_end(struct reader *reader, uint64_t chunk)
{
    return chunk + (word_at(reader, chunk + CHUNK_SIZE) & ~(uint64_t)CHUNK_FLAGS);
}

static uint64_t heap_of(uint64_t address)
{
    return address - address % HEAP_ALIGNMENT;
}

/* The last bin is never used, and an empty one points at itself as if it were a chunk. */
static bool is_arena(struct reader *reader, uint64_t address)
{
    uint64_t last_bin = address + ARENA_BINS_END - 2 * sizeof(uint64_t);

    if (word_at(reader, last_bin) != last_bin - CHUNK_NEXT)
        return false;
    uint64_t size = word_at(reader, address + ARENA_SIZE);
    return size > 0 && size <= word_at(reader, address + ARENA_LARGEST_SIZE);
}

/* Such an arena follows the header of its first heap, which points at it. */
static bool is_secondary_arena(struct reader *reader, uint64_t address)
{
    return address - heap_of(address) <= LONGEST_HEAP_HEADER &&
           word_at(reader, heap_of(address)) == address && is_arena(reader, address);
}

/* All arenas are linked in a ring. */
static bool is_main_arena(struct reader *reader, uint64_t address)
{
    if (!is_arena(reader, address))
        return false;
    uint64_t next = word_at(reader, address + ARENA_NEXT);
    return next == address || is_secondary_arena(reader, next);
}

static uint64_t find_main_arena(struct reader *reader)
{
    vec_for_each (area, &reader->pages->areas) {
        const struct memory_mapping *data = &area->mapping;
        if (!(data->access & PF_W) || data->end - data->start > LARGEST_DATA ||
            !(glob_match("*/libc.so*", data->path) || glob_match("*/libc-*.so*", data->path)))
            continue;
        for (uint64_t at = data->start; at + ARENA_LARGEST_SIZE < data->end; at += sizeof(at)) {
            if (is_main_arena(reader, at))
                return at;
        }
    }
    return 0;
}

/* A free chunk points back at the one before it in the list, and is followed by its own size. */
static uint64_t count_bin(struct reader *reader, uint64_t bin)
{
    uint64_t bytes = 0;

    for (uint64_t previous = bin, chunk = word_at(reader, bin + CHUNK_NEXT);
         chunk != bin && reader->chunks < MOST_FREE_CHUNKS; reader->chunks++) {
        uint64_t end = chunk_end(reader, chunk);
        uint64_t next = word_at(reader, chunk + CHUNK_NEXT);
        if (word_at(reader, chunk + CHUNK_PREVIOUS) != previous ||
            word_at(reader, end) != end - chunk)
            break;
        bytes += page_set_count(reader->pages, chunk, end);
        previous = TAKE_AND_RESET(chunk, next);
    }
    return bytes;
}

/* The small chunks in threads' caches and in fast bins count as used, as malloc itself has them. */
static uint64_t count_free(struct reader *reader, uint64_t arena, uint64_t top)
{
    uint64_t bytes = page_set_count(reader->pages, top, chunk_end(reader, top));

    for (uint64_t at = ARENA_BINS; at < ARENA_BINS_END; at += 2 * sizeof(uint64_t))
        bytes += count_bin(reader, arena + at - CHUNK_NEXT);
    return bytes;
}

static uint64_t claim_heaps(struct reader *reader, uint64_t arena, uint64_t top)
{
    uint64_t bytes = 0;

    for (uint64_t heap = heap_of(top); word_at(reader, heap) == arena && reader->heaps < MOST_HEAPS;
         heap = word_at(reader, heap + HEAP_PREVIOUS), reader->heaps++) {
        uint64_t size = word_at(reader, heap + HEAP_WRITABLE_SIZE);
        bytes += page_set_claim(reader->pages, heap, heap + MIN(size, HEAP_ALIGNMENT));
    }
    return bytes;
}

/* Its memory ends with the top chunk, and is in one piece unless brk() has failed. */
static uint64_t claim_main_heap(struct reader *reader, uint64_t arena, uint64_t top)
{
    uint64_t end = chunk_end(reader, top);

    if (window_number(&reader->window, arena + ARENA_FLAGS, sizeof(uint32_t)) & IS_NOT_CONTIGUOUS)
        return 0;
    return page_set_claim(reader->pages, excess(end, word_at(reader, arena + ARENA_SIZE)), end);
}

/* `arena` is 0 for the main one. */
static struct error *enter_arena(struct footprint *footprint, uint64_t arena, uint64_t bytes,
                                 uint64_t free)
{
    char name[32] = "the main arena";

    if (arena)
        snprintf(name, sizeof(name), "arena 0x%" PRIx64, heap_of(arena));
    free = MIN(free, bytes);
    footprint->arenas++;
    footprint->now.malloc_free += free;
    TRY(footprint_add(footprint, MEMORY_MALLOC, bytes - free, "%s, in use", name));
    return footprint_add(footprint, MEMORY_MALLOC, free, "%s, free", name);
}

static struct error *claim_arena(struct reader *reader, uint64_t arena, bool is_main,
                                 struct footprint *footprint)
{
    uint64_t top = word_at(reader, arena + ARENA_TOP);
    uint64_t free = count_free(reader, arena, top);
    uint64_t bytes = (is_main ? claim_main_heap : claim_heaps)(reader, arena, top);

    return enter_arena(footprint, is_main ? 0 : arena, bytes, free);
}

static struct error *claim_secondary_arenas(struct reader *reader, const struct page_area *area,
                                            struct footprint *footprint)
{
    for (uint64_t at = page_set_next(reader->pages, area, 0);
         at < area->mapping.end && footprint->arenas < MOST_ARENAS;
         at = page_set_next(reader->pages, area, heap_of(at) + HEAP_ALIGNMENT)) {
        uint64_t arena = at == heap_of(at) ? word_at(reader, at) : 0;
        if (arena && heap_of(arena) == at && is_secondary_arena(reader, arena))
            TRY(claim_arena(reader, arena, false, footprint));
    }
    return NULL;
}

/* Whether the mapping is a row of chunks. Each says if the one before is free, as the last is. */
static bool walk_chunks(struct reader *reader, const struct memory_mapping *mapping, uint64_t *free)
{
    uint64_t previous = mapping->start, chunk = mapping->start;

    for (*free = 0; chunk < mapping->end;) {
        uint64_t header = word_at(reader, chunk + CHUNK_SIZE);
        uint64_t size = header & ~(uint64_t)PREVIOUS_IS_USED;
        if (size < SMALLEST_CHUNK || size % CHUNK_ALIGNMENT != 0 || size > mapping->end - chunk)
            return false;
        *free += header & PREVIOUS_IS_USED ? 0 : page_set_count(reader->pages, previous, chunk);
        previous = TAKE_AND_RESET(chunk, chunk + size);
    }
    *free += page_set_count(reader->pages, previous, chunk);
    return previous > mapping->start;
}

/* createdump leaves out the C library's data, and so the main arena, but not that one's heap. */
static struct error *claim_heap_without_arena(struct memory *memory, struct page_set *pages,
                                              struct footprint *footprint)
{
    CLEANUP(reader_deinit) struct reader reader = {{memory, 4 * KB}, pages};
    uint64_t free;

    vec_for_each (area, &pages->areas) {
        const struct memory_mapping *mapping = &area->mapping;
        if (is_anonymous_data(mapping) && page_set_next(pages, area, 0) == mapping->start &&
            walk_chunks(&reader, mapping, &free))
            return enter_arena(footprint, 0, page_set_claim(pages, mapping->start, mapping->end),
                               free);
    }
    return window_check(&reader.window);
}

struct error *claim_arenas(struct memory *memory, struct page_set *pages,
                           struct footprint *footprint)
{
    CLEANUP(reader_deinit) struct reader reader = {{memory, CHUNK_PREVIOUS}, pages};
    uint64_t main_arena = find_main_arena(&reader);

    if (main_arena)
        TRY(claim_arena(&reader, main_arena, true, footprint));
    else if (!memory->is_live)
        TRY(claim_heap_without_arena(memory, pages, footprint));
    vec_for_each (area, &pages->areas) {
        if (is_anonymous_data(&area->mapping))
            TRY(claim_secondary_arenas(&reader, area, footprint));
    }
    return window_check(&reader.window);
}
