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
    RECENT_LAYOUTS = 2048,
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
    struct slot *slots;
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
    VEC(struct layout) layouts;
    struct map layout_numbers;            /* by type */
    struct layout recent[RECENT_LAYOUTS]; /* copies: each object's size must be known soon */
};

static void walker_deinit(struct walker *walker)
{
    window_deinit(&walker->window);
    packed_deinit(&walker->targets);
    arena_deinit(&walker->arena);
    vec_deinit(&walker->layouts);
    map_deinit(&walker->layout_numbers);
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

static struct error *add_layout(struct walker *walker, const struct snapshot_type *type)
{
    struct layout layout = {type->address, type->loader, type->base_size, type->element_size};
    uint64_t count = 0;

    vec_for_each (series, &type->slots)
        count += series->count;
    if (count > MOST_SLOTS - walker->slot_count)
        return NULL;
    walker->slot_count += count;
    TRY_ALLOC(layout.slots = arena_array(&walker->arena, count + 1, sizeof(*layout.slots)));
    TRY(heap_add_class(walker->graph, &layout.class));
    TRY(heap_name_class(walker->graph, layout.class, type->name, type->module));
    if (!type->element_size)
        TRY(heap_intern_shape(walker->graph, layout.class, type->base_size, &layout.shape));
    TRY(list_slots(walker, type, &layout));
    TRY(map_put(&walker->layout_numbers, type->address, walker->layouts.count));
    return vec_push(&walker->layouts, layout);
}

static inline struct layout *recent_layout(struct walker *walker, uint64_t type)
{
    return &walker->recent[type / WORD % RECENT_LAYOUTS];
}

/* Leaves `recent` alone for what is no type. Amid damage, only known types are looked for. */
static struct error *look_up_layout(struct walker *walker, uint64_t address, struct layout *recent)
{
    const struct snapshot_type *type = NULL;

    if (!map_find(&walker->layout_numbers, address) && !walker->is_lost)
        TRY(snapshot_find_type(walker->snapshot, address, &type));
    if (type)
        TRY(add_layout(walker, type));

    const uint64_t *number = map_find(&walker->layout_numbers, address);
    if (number)
        *recent = walker->layouts.items[*number];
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

/* Of an object, or of one element. `is_whole` turns false if the memory lacks some. */
static ALWAYS_INLINE struct error *
add_references(struct walker *walker, const struct layout *layout, uint64_t start, bool *is_whole)
{
    for (const struct slot *slot = layout->slots, *end = slot + layout->slot_count; slot < end;
         slot++) {
        const uint8_t *bytes = window_at(&walker->window, start + slot->offset, WORD);
        if (UNLIKELY(!bytes)) {
            *is_whole = false;
            break;
        }
        TRY(add_reference(walker, load_u64(bytes), slot->field));
    }
    return NULL;
}

static inline struct error *add_object(struct walker *walker, const struct layout *layout,
                                       uint64_t address, uint32_t shape)
{
    TRY(add_reference(walker, layout->loader, NO_FIELD));
    return heap_add_object(walker->graph, address, shape, walker->targets.count);
}

static struct error *add_array(struct walker *walker, const struct layout *layout, uint64_t address,
                               uint32_t length, bool *is_whole)
{
    uint64_t size = layout->base_size + (uint64_t)length * layout->element_size;
    uint64_t element = address + layout->base_size - OBJECT_HEADER;
    uint32_t shape;

    for (; layout->slot_count > 0 && length > 0 && *is_whole;
         length--, element += layout->element_size)
        TRY(add_references(walker, layout, element, is_whole));
    TRY(heap_intern_shape(walker->graph, layout->class, size, &shape));
    return add_object(walker, layout, address, shape);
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

/*
 * For all but an object of a fixed size and a recent type. `step` is how far to move on, and is 0
 * if it has now become such an object.
 */
static struct error *pass_other(struct walker *walker, uint64_t address, uint64_t room,
                                const uint8_t *head, uint64_t *step, bool *is_whole)
{
    uint64_t type = load_u64(head) & ~MARK_BITS;
    uint32_t length = load_u32(head + OBJECT_LENGTH);
    struct layout *layout = recent_layout(walker, type);
    bool is_free = type == walker->snapshot->free_type;

    if (layout->type != type && !is_free && type > INT32_MAX)
        TRY(look_up_layout(walker, type, layout));

    uint64_t size = is_free ? SMALLEST_OBJECT + (uint64_t)length
                            : layout->base_size + (uint64_t)length * layout->element_size;
    if (!type || (!is_free && layout->type != type) || size > room) {
        note_stray_word(walker, address, type);
        *step = WORD;
        return NULL;
    }
    walker->is_lost = false;
    *step = is_free || layout->element_size ? (size + WORD - 1) / WORD * WORD : 0;
    return *step && !is_free ? add_array(walker, layout, address, length, is_whole) : NULL;
}

/* Moves `at` over the objects that start before `stop`, or to `end` if memory is missing. */
static struct error *walk_stretch(struct walker *walker, uint64_t *at, uint64_t stop, uint64_t end)
{
    uint64_t address = *at;
    bool is_whole = true;

    for (uint64_t step = 0; is_whole && (address += step) < stop;) {
        const uint8_t *head = window_at(&walker->window, address, OBJECT_LENGTH + sizeof(uint32_t));
        if (UNLIKELY(!(is_whole = head)))
            break;

        uint64_t type = load_u64(head) & ~MARK_BITS;
        const struct layout *layout = recent_layout(walker, type);
        step = layout->base_size;
        if (UNLIKELY(layout->type != type || !type || layout->element_size ||
                     step > end - address || walker->is_lost)) {
            TRY(pass_other(walker, address, end - address, head, &step, &is_whole));
            continue;
        }
        TRY(add_references(walker, layout, address, &is_whole));
        TRY(add_object(walker, layout, address, layout->shape));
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
