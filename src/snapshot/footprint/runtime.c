/* The memory of the GC and of the loader. */
#include "base/units.h"
#include "snapshot/footprint/owners.h"
#include "snapshot/window.h"

/* Of each generation, about this much is read to learn how much lies free between its objects. */
#define SAMPLE_SIZE (32 * MB)
#define TYPE_HAS_ELEMENTS UINT32_C(0x80000000) /* the low half of the flags is then their size */

enum {
    CACHED_TYPES = 509,
    LARGE_OBJECT_COST = 64, /* only its header is read */
};

struct sample {
    struct snapshot *snapshot;
    struct page_set *pages;
    struct window objects;
    struct window types;
    struct {
        uint64_t address;
        uint64_t sizes;
    } cache[CACHED_TYPES];
    uint64_t cost;
    uint64_t bytes; /* these two are resident */
    uint64_t free_bytes;
};

static void sample_deinit(struct sample *sample)
{
    window_deinit(&sample->objects);
    window_deinit(&sample->types);
}

/* A method table begins with its flags and the size of an instance without elements. */
static uint64_t object_size(struct sample *sample, uint64_t object, uint64_t type)
{
    __auto_type cached = &sample->cache[type % CACHED_TYPES];

    if (TAKE_AND_RESET(cached->address, type) != type)
        cached->sizes = window_number(&sample->types, type, sizeof(uint64_t));
    uint64_t size = cached->sizes >> 32;
    if (cached->sizes & TYPE_HAS_ELEMENTS)
        size += (uint16_t)cached->sizes *
                window_number(&sample->objects, object + sizeof(type), sizeof(uint32_t));
    return size + -size % sizeof(uint64_t);
}

/* It ends at what is no object, since the process may be running. */
static void sample_region(struct sample *sample, const struct heap_range *region, bool is_large)
{
    uint64_t at = region->start;

    sample->objects.limit = region->end;
    while (at < region->end && sample->cost < 2 * SAMPLE_SIZE) {
        uint64_t type = window_number(&sample->objects, at, sizeof(type)) & -sizeof(type);
        uint64_t size = object_size(sample, at, type);
        if (size < SMALLEST_OBJECT || size > region->end - at)
            break;
        if (type == sample->snapshot->free_type)
            sample->free_bytes += page_set_count(sample->pages, at, at + size);
        sample->cost += is_large ? LARGE_OBJECT_COST : MIN(size, sample->objects.capacity);
        at += size;
    }
    sample->bytes += page_set_count(sample->pages, region->start, at);
}

static uint64_t generation_size(const struct snapshot *snapshot, enum heap_generation generation)
{
    uint64_t size = 0;

    vec_for_each (region, &snapshot->regions)
        size += region->generation == generation ? region->end - region->start : 0;
    return size;
}

static struct error *claim_generation(struct snapshot *snapshot, struct page_set *pages,
                                      enum heap_generation generation, struct footprint *footprint)
{
    bool is_large = generation == GENERATION_LARGE;
    CLEANUP(sample_deinit)
    struct sample sample = {snapshot, pages, .objects = {snapshot->memory, is_large ? 16 : 16 * KB},
                            .types = {snapshot->memory, sizeof(uint64_t)}};
    uint64_t stride = is_large ? 1 : generation_size(snapshot, generation) / SAMPLE_SIZE + 1;
    uint64_t bytes = 0, seen = 0;

    vec_for_each (region, &snapshot->regions) {
        if (region->generation != generation)
            continue;
        if (seen++ % stride == 0)
            sample_region(&sample, region, is_large);
        bytes += page_set_claim(pages, region->start, region->end);
    }
    TRY(window_check(&sample.objects));

    double share = sample.bytes > 0 ? (double)sample.free_bytes / (double)sample.bytes : 0;
    uint64_t free = MIN((uint64_t)(share * (double)bytes), bytes);
    const char *name = heap_generation_name(generation);
    footprint->now.young_objects += generation == GENERATION_0 ? bytes - free : 0;
    TRY(footprint_add(footprint, MEMORY_GC_FREE, free, "%s, between objects", name));
    return footprint_add(footprint, MEMORY_GC_USED, bytes - free, "%s", name);
}

struct error *claim_objects(struct snapshot *snapshot, struct page_set *pages,
                            struct footprint *footprint)
{
    for (enum heap_generation generation = 0; generation < GENERATION_COUNT; generation++)
        TRY(claim_generation(snapshot, pages, generation, footprint));
    return NULL;
}

struct claimant {
    const struct memory *memory;
    struct page_set *pages;
    struct footprint *footprint;
};

static struct error *claim_area(const struct claimant *claimant, const struct dac_area *area)
{
    static const struct {
        enum memory_category category;
        const char *name;
    } owners[AREA_KIND_COUNT] = {
        [AREA_REGION] = {MEMORY_GC_FREE, ", after the last object"},
        [AREA_GC_TABLES] = {MEMORY_RUNTIME, "the GC's tables and handles"},
        [AREA_FREE_REGIONS] = {MEMORY_GC_FREE, "empty regions"},
        [AREA_CODE] = {MEMORY_RUNTIME, "compiled code"},
        [AREA_LOADER_HEAP] = {MEMORY_RUNTIME, "loader heaps"},
    };
    enum heap_generation generation = MIN(area->generation, GENERATION_UNKNOWN);

    if (area->kind >= AREA_KIND_COUNT)
        return NULL;
    return footprint_add(claimant->footprint, owners[area->kind].category,
                         page_set_claim(claimant->pages, area->start, area->end), "%s%s",
                         area->kind == AREA_REGION ? heap_generation_name(generation) : "",
                         owners[area->kind].name);
}

/* One that was loaded from bytes has a shared mapping to itself, without a file. */
static struct error *count_assembly(const struct claimant *claimant, uint64_t image,
                                    bool is_dynamic)
{
    const struct memory_mapping *mapping = memory_find_mapping(claimant->memory, image);
    bool is_from_bytes = mapping && is_shared_memory(mapping);

    claimant->footprint->now.assemblies++;
    claimant->footprint->now.dynamic_assemblies += is_dynamic || is_from_bytes;
    if (!is_from_bytes)
        return NULL;
    return footprint_add(claimant->footprint, MEMORY_RUNTIME,
                         page_set_claim(claimant->pages, mapping->start, mapping->end),
                         "assemblies loaded from bytes");
}

static struct error *on_record(void *context, const struct dac_record *record, const char *text)
{
    const struct claimant *claimant = context;

    (void)text;
    switch (record->kind) {
    case DAC_SERVER_GC:
        claimant->footprint->server_heaps = record->heap_count;
        return NULL;
    case DAC_AREA:
        return claim_area(claimant, &record->area);
    case DAC_ASSEMBLY:
        return count_assembly(claimant, record->assembly.image, record->assembly.is_dynamic);
    default:
        return NULL;
    }
}

struct error *claim_runtime(struct snapshot *snapshot, struct page_set *pages,
                            struct footprint *footprint)
{
    footprint->has_runtime = true;
    return snapshot_ask(snapshot, (struct dac_question){ASK_AREAS}, on_record,
                        &(struct claimant){snapshot->memory, pages, footprint});
}
