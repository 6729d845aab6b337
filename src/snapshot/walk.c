#include "snapshot/walk.h"

#include "base/units.h"
#include "model/heap_assembly.h"
#include "model/heap_index.h"
#include "snapshot/types.h"
#include "snapshot/window.h"

enum {
    WORD = sizeof(uint64_t),
    WINDOW_SIZE = 256 * KB, /* stays in the processor's cache */
    STRETCH_SIZE = 4 * MB,  /* between releases, and checks for cancellation */
    PROGRESS_STEP = 256 * MB,
    RECENT_LAYOUTS = 4096,
    MOST_SLOTS = 1 << 22,    /* of all types together; further ones count as damage */
    MOST_NAMED_SLOTS = 4096, /* of one type */
};

struct slot {
    uint32_t offset;
    uint32_t field;
};

/* All that the loop needs of a type. */
struct layout {
    uint64_t type;
    uint64_t loader;
    uint32_t base_size;
    uint32_t element_size;
    uint32_t class;
    uint32_t shape; /* if all of its objects have one size */
    uint32_t slot_count;
    struct slot slots[];
};

struct walker {
    struct snapshot *snapshot;
    struct heap_graph *graph;
    struct walk_outcome *outcome;
    struct window window;
    struct packed targets; /* the references, as address codes */
    size_t next_gap;
    bool is_lost; /* it has met damage, and no object since */
    uint64_t slot_count;
    struct arena arena;
    struct map layouts; /* by type */
    const struct layout *recent[RECENT_LAYOUTS];
};

static void walker_deinit(struct walker *walker)
{
    window_deinit(&walker->window);
    packed_deinit(&walker->targets);
    arena_deinit(&walker->arena);
    map_deinit(&walker->layouts);
}

static struct error *list_slots(struct walker *walker, const struct snapshot_type *type,
                                struct layout *layout)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    vec_for_each (series, &type->slots) {
        for (uint32_t i = 0; i < series->count; i++) {
            struct slot *slot = &layout->slots[layout->slot_count++];
            slot->offset = series->offset + i * WORD;
            if (layout->slot_count > MOST_NAMED_SLOTS)
                continue;
            buffer_clear(&name);
            TRY(snapshot_name_slot(walker->snapshot, type, slot->offset, &name));
            TRY(check_limit(MAX_CODE_NAME_SIZE, name.size));
            TRY(heap_intern_field(walker->graph, buffer_string(&name), &slot->field));
        }
    }
    return NULL;
}

static struct error *make_layout(struct walker *walker, const struct snapshot_type *type,
                                 const struct layout **made)
{
    struct layout *layout;
    uint64_t count = 0;

    vec_for_each (series, &type->slots)
        count += series->count;
    if (count > MOST_SLOTS - walker->slot_count)
        return NULL;
    walker->slot_count += count;
    TRY_ALLOC(layout =
                  arena_array(&walker->arena, 1, sizeof(*layout) + count * sizeof(struct slot)));
    *layout = (struct layout){type->address, type->loader, type->base_size, type->element_size};
    TRY(heap_add_class(walker->graph, &layout->class));
    TRY(heap_name_class(walker->graph, layout->class, type->name, type->module));
    if (!type->element_size)
        TRY(heap_intern_shape(walker->graph, layout->class, type->base_size, &layout->shape));
    TRY(list_slots(walker, type, layout));
    *made = layout;
    return map_put(&walker->layouts, type->address, (uintptr_t)layout);
}

/* Among damage most words are no type, so the DAC is not asked about each. */
static struct error *look_up_layout(struct walker *walker, uint64_t address,
                                    const struct layout **layout)
{
    const struct snapshot_type *type;

    *layout = (const struct layout *)(uintptr_t)map_get(&walker->layouts, address, 0);
    if (*layout || walker->is_lost)
        return NULL;
    TRY(snapshot_find_type(walker->snapshot, address, &type));
    return type ? make_layout(walker, type, layout) : NULL;
}

/* Gives NULL for what is no type. */
static inline struct error *find_layout(struct walker *walker, uint64_t address,
                                        const struct layout **layout)
{
    const struct layout **recent = &walker->recent[address / WORD % RECENT_LAYOUTS];

    if (UNLIKELY(!*recent || (*recent)->type != address))
        TRY(look_up_layout(walker, address, recent));
    *layout = *recent;
    return NULL;
}

static inline struct error *add_reference(struct walker *walker, uint64_t target, uint32_t field)
{
    uint64_t code;

    if (!target)
        return NULL;
    TRY(address_encode(&walker->graph->address_book, target, &code));
    TRY(packed_push(&walker->targets, code));
    return packed_push(&walker->graph->reference_fields, field);
}

/* Of an object, or of `count` elements. `is_whole` turns false if the memory lacks some. */
static inline struct error *add_references(struct walker *walker, const struct layout *layout,
                                           uint64_t start, uint64_t count, bool *is_whole)
{
    for (; count > 0; count--, start += layout->element_size) {
        for (const struct slot *slot = layout->slots; slot < layout->slots + layout->slot_count;
             slot++) {
            const uint8_t *bytes = window_at(&walker->window, start + slot->offset, WORD);
            if (UNLIKELY(!bytes)) {
                *is_whole = false;
                return NULL;
            }
            TRY(add_reference(walker, load_u64(bytes), slot->field));
        }
    }
    return NULL;
}

static inline struct error *add_object(struct walker *walker, const struct layout *layout,
                                       uint64_t address, uint32_t length, bool *is_whole)
{
    uint32_t shape = layout->shape;

    if (layout->element_size)
        TRY(heap_intern_shape(walker->graph, layout->class,
                              layout->base_size + (uint64_t)length * layout->element_size, &shape));
    if (layout->slot_count > 0 && layout->element_size)
        TRY(add_references(walker, layout, address + layout->base_size - OBJECT_HEADER, length,
                           is_whole));
    else if (layout->slot_count > 0)
        TRY(add_references(walker, layout, address, 1, is_whole));
    TRY(add_reference(walker, layout->loader, NO_FIELD));
    return heap_add_object(walker->graph, address, shape, walker->targets.count);
}

/*
 * A thread that was stopped while it allocated has left zeroes, with at most a length among them.
 * Anything else is damage. Either way the walk goes on at the next word that is a type.
 */
static void note_stray_word(struct walker *walker, uint64_t address, uint64_t word)
{
    if (word <= INT32_MAX)
        return;
    walker->is_lost = true;
    walker->outcome->first_damage = walker->outcome->first_damage ?: address;
}

/* Moves `at` over the objects that start before `stop`; to the region's end if memory is missing.
 */
static struct error *walk_stretch(struct walker *walker, uint64_t *at, uint64_t stop, uint64_t end)
{
    const uint64_t free_type = walker->snapshot->free_type;
    uint64_t address = *at;
    bool is_whole = true;

    while (address < stop && is_whole) {
        const uint8_t *head = window_at(&walker->window, address, OBJECT_LENGTH + sizeof(uint32_t));
        const struct layout *layout = NULL;
        if (UNLIKELY(!(is_whole = head)))
            break;

        uint64_t type = load_u64(head) & ~MARK_BITS;
        uint32_t length = load_u32(head + OBJECT_LENGTH);
        if (LIKELY(type != free_type && type > INT32_MAX))
            TRY(find_layout(walker, type, &layout));

        uint64_t size = layout ? layout->base_size + (uint64_t)length * layout->element_size
                               : SMALLEST_OBJECT + (uint64_t)length;
        if (UNLIKELY((!layout && type != free_type) || size > end - address)) {
            note_stray_word(walker, address, type);
            address += WORD;
            continue;
        }
        walker->is_lost = false;
        if (LIKELY(layout))
            TRY(add_object(walker, layout, address, length, &is_whole));
        if (LIKELY(is_whole))
            address += (size + WORD - 1) / WORD * WORD;
    }
    if (!is_whole && end - address >= SMALLEST_OBJECT)
        walker->outcome->missing_bytes += end - address;
    *at = is_whole ? address : end;
    return window_check(&walker->window);
}

/* Moves `at` out of any gap, and gives the start of the next. */
static uint64_t pass_gaps(struct walker *walker, uint64_t *at)
{
    for (; walker->next_gap < walker->snapshot->gaps.count; walker->next_gap++) {
        const struct heap_range *gap = &walker->snapshot->gaps.items[walker->next_gap];
        if (gap->start > *at)
            return gap->start;
        if (gap->start == *at && gap->end > *at)
            *at = gap->end / WORD * WORD;
    }
    return UINT64_MAX;
}

static struct error *walk_region(struct walker *walker, const struct heap_range *region,
                                 enum heap_fate fate)
{
    walker->window.limit = region->end;
    walker->is_lost = false;
    for (uint64_t at = region->start; at < region->end;) {
        uint64_t start = at;
        uint64_t gap = pass_gaps(walker, &at);
        uint64_t stop = MIN(MIN(gap, region->end), at + STRETCH_SIZE);

        TRY(observer_check(walker->snapshot->observer));
        TRY(walk_stretch(walker, &at, stop, region->end));
        if (fate == RELEASE_HEAP)
            memory_release(walker->snapshot->memory, start, MIN(at, region->end));
    }
    return NULL;
}

static struct error *walk_regions(struct walker *walker, enum heap_fate fate)
{
    struct snapshot *snapshot = walker->snapshot;
    uint64_t done = 0;

    vec_for_each (region, &snapshot->regions)
        walker->outcome->bytes += region->end - region->start;
    vec_for_each (region, &snapshot->regions) {
        uint64_t before = done;
        TRY(walk_region(walker, region, fate));
        done += region->end - region->start;
        if (done / PROGRESS_STEP > before / PROGRESS_STEP)
            notify(snapshot->observer, NOTICE_PROGRESS, "Reading the heap: %s of %s",
                   human_bytes(done).text, human_bytes(walker->outcome->bytes).text);
    }
    return NULL;
}

struct error *snapshot_walk(struct snapshot *snapshot, enum heap_fate fate,
                            struct heap_graph *graph, struct walk_outcome *outcome)
{
    CLEANUP(walker_deinit)
    struct walker walker = {snapshot, graph, outcome, {snapshot->memory, WINDOW_SIZE}};
    CLEANUP(heap_index_deinit) struct heap_index index = {0};

    *outcome = (struct walk_outcome){0};
    /* As wide as they will have to be. The codes then make room for the objects' numbers. */
    TRY(packed_reserve(&walker.targets, 1, UINT32_MAX));
    TRY(packed_reserve(&graph->reference_fields, 1, UINT16_MAX));
    struct error *error = walk_regions(&walker, fate);
    notify(snapshot->observer, NOTICE_PROGRESS, "%s", "");
    TRY(error);
    TRY(heap_index_init(&index, graph));

    struct packed targets = TAKE_AND_RESET(walker.targets, (struct packed){0});
    graph->references.items = heap_index_resolve(&index, targets);
    graph->references.count = targets.count;
    graph->references.capacity = targets.capacity;
    return NULL;
}
