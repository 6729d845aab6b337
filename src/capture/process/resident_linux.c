#include "capture/process/resident.h"

#include "capture/process/smaps.h"

struct area {
    uint64_t start;
    uint64_t end;
    uint64_t resident;
    bool is_file;
    bool is_reserved; /* but not committed */
    bool is_heap;
};

typedef VEC(struct area) area_list;

static struct error *parse_areas(struct buffer *smaps, area_list *areas)
{
    CLEANUP(vec_deinit) smaps_list entries = {0};

    TRY(smaps_parse(smaps, &entries));
    vec_for_each (entry, &entries) {
        const struct memory_mapping *mapping = &entry->mapping;
        TRY(vec_push(areas, (struct area){mapping->start, mapping->end, entry->resident_bytes,
                                          *mapping->path == '/', mapping->access == 0}));
    }
    return NULL;
}

/* Both are by address. Returns whether there are any. */
static bool mark_areas_with_objects(area_list *areas, const struct heap_graph *graph)
{
    struct area *area = areas->items, *end = area + areas->count;
    bool has_any = false;

    vec_for_each (range, &graph->ranges) {
        while (area < end && area->end <= range->start)
            area++;
        for (struct area *at = area; at < end && at->start < range->end; at++)
            has_any |= at->is_heap |= range->generation != GENERATION_FROZEN;
    }
    return has_any;
}

/*
 * The GC reserves a vast range and takes its regions from the start of that. So the free ones lie
 * between those with objects and the largest reserved area that follows them without a break.
 */
static void mark_free_areas(area_list *areas)
{
    for (struct area *first = areas->items, *end = first + areas->count; first < end; first++) {
        struct area *last = first, *at = first + 1;
        uint64_t largest = 0;
        if (!first->is_heap)
            continue;
        for (; at < end && at->start == at[-1].end && !at->is_file; at++) {
            bool is_largest = at->is_reserved && at->end - at->start > largest;
            largest = is_largest ? at->end - at->start : largest;
            last = is_largest || at->is_heap ? at : last;
        }
        while (first < last)
            (++first)->is_heap = true;
        first = at - 1;
    }
}

/*
 * Since `resident_bytes` was taken, the GC may have given memory back, and the dump has paged code
 * in. So those two get what is left.
 */
struct error *divide_resident(struct buffer *smaps, struct heap_graph *graph)
{
    CLEANUP(vec_deinit) area_list areas = {0};
    struct heap_origin *origin = &graph->origin;
    uint64_t files = 0, native = 0;

    TRY(parse_areas(smaps, &areas));
    if (areas.count == 0 || !mark_areas_with_objects(&areas, graph))
        return NULL;
    mark_free_areas(&areas);
    vec_for_each (area, &areas)
        *(area->is_file ? &files : &native) += area->is_heap ? 0 : area->resident;
    uint64_t rest = MAX(origin->resident_bytes, graph->bytes + native) - native;
    origin->file_resident_bytes = MIN(files, rest - graph->bytes);
    origin->gc_resident_bytes = rest - origin->file_resident_bytes;
    return NULL;
}

void process_divide_resident(pid_t pid, struct heap_graph *graph)
{
    CLEANUP(buffer_deinit) struct buffer smaps = {0};

    if (graph->origin.resident_bytes / 2 <= graph->bytes)
        return;
    graph->origin.gc_heaps = process_count_threads(pid, SERVER_GC_THREAD, &(pid_t){0});
    error_destroy(process_read_file(pid, "smaps", &smaps) ?: divide_resident(&smaps, graph));
}
