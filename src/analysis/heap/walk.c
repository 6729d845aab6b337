#include "analysis/heap/walk.h"

#include "analysis/heap/static_roots.h"
#include "model/heap_assembly.h"

/* As GCBulkRootEdge has them. */
enum {
    KIND_STACK = 0,
    KIND_FINALIZER = 1,
    KIND_HANDLE = 2,
    FLAG_PINNING = 1 << 0,
    FLAG_WEAK = 1 << 1,
    FLAG_COUNTED = 1 << 3,
};

/* A bulk event's items, which are known to lie within the payload. */
struct bulk {
    const uint8_t *at;
    const uint8_t *end;
    size_t item_size;
    unsigned pointer_size;
};

void walk_deinit(struct walk *walk)
{
    heap_graph_deinit(&walk->graph);
    heap_index_deinit(&walk->index);
    packed_deinit(&walk->targets);
    vec_deinit(&walk->roots);
    vec_deinit(&walk->weak_pairs);
    vec_deinit(&walk->type_ids);
    map_deinit(&walk->classes);
}

static uint64_t load_pointer(const uint8_t *bytes, unsigned pointer_size)
{
    return pointer_size == 4 ? load_u32(bytes) : load_u64(bytes);
}

static struct error *find_shape(struct walk *walk, struct recent_shape *wanted)
{
    uint32_t class = (uint32_t)map_get(&walk->classes, wanted->type_id, walk->type_ids.count);

    if (class == walk->type_ids.count) {
        TRY(heap_add_class(&walk->graph, &class));
        TRY(vec_push(&walk->type_ids, wanted->type_id));
        TRY(map_put(&walk->classes, wanted->type_id, class));
    }
    return heap_intern_shape(&walk->graph, class, wanted->size, &wanted->shape);
}

/* Address, Size, TypeID, EdgeCount. After a gap, nothing says which references are whose. */
static struct error *add_nodes(struct walk *walk, struct bulk bulk)
{
    uint64_t references = walk->announced_references;
    uint32_t count_mask = walk->series[BULK_NODES].has_gap ? 0 : UINT32_MAX;

    for (; bulk.at < bulk.end; bulk.at += bulk.item_size) {
        const uint8_t *numbers = bulk.at + bulk.pointer_size;
        uint64_t size = load_u64(numbers);
        uint64_t type_id = load_u64(numbers + 8);
        struct recent_shape *recent =
            &walk->recent_shapes[(type_id / 8 + size / 2) % RECENT_SHAPES];

        if (UNLIKELY(recent->type_id != type_id || recent->size != size || size == 0)) {
            *recent = (struct recent_shape){type_id, size};
            TRY(find_shape(walk, recent));
        }
        references += load_u64(numbers + 16) & count_mask;
        TRY(heap_add_object(&walk->graph, load_pointer(bulk.at, bulk.pointer_size), recent->shape,
                            references));
    }
    walk->announced_references = references;
    return NULL;
}

/* Value, ReferencingFieldID. They follow the objects' order, but are sent apart from them. */
static struct error *add_edges(struct walk *walk, struct bulk bulk)
{
    if (walk->series[BULK_EDGES].has_gap)
        return NULL;
    /* Wide enough to be replaced by object numbers in place. */
    if (walk->targets.count == 0)
        TRY(packed_reserve(&walk->targets, 1, UINT32_MAX));
    for (; bulk.at < bulk.end; bulk.at += bulk.item_size) {
        uint64_t address = load_pointer(bulk.at, bulk.pointer_size);
        uint64_t code;
        TRY(address_encode(&walk->graph.address_book, address, &code));
        TRY(packed_push(&walk->targets, code));
    }
    walk->received_references = walk->targets.count;
    return NULL;
}

static enum heap_root_kind root_kind(uint8_t kind, uint32_t flags)
{
    if (flags & FLAG_WEAK)
        return ROOT_WEAK_HANDLE;
    if (kind == KIND_STACK)
        return ROOT_STACK;
    if (flags & FLAG_COUNTED)
        return ROOT_COUNTED_HANDLE;
    if (kind == KIND_HANDLE)
        return flags & FLAG_PINNING ? ROOT_PINNED_HANDLE : ROOT_STRONG_HANDLE;
    return kind == KIND_FINALIZER ? ROOT_FINALIZER_QUEUE : ROOT_OTHER;
}

/* RootedNodeAddress, GCRootKind, GCRootFlag, GCRootID. */
static struct error *add_roots(struct walk *walk, struct bulk bulk)
{
    for (; bulk.at < bulk.end; bulk.at += bulk.item_size) {
        const uint8_t *kind = bulk.at + bulk.pointer_size;
        TRY(vec_push(&walk->roots, (struct walk_root){load_pointer(bulk.at, bulk.pointer_size),
                                                      root_kind(*kind, load_u32(kind + 1)), ""}));
    }
    return NULL;
}

/* GCKeyNodeID, GCValueNodeID, GCRootID. */
static struct error *add_weak_pairs(struct walk *walk, struct bulk bulk)
{
    for (; bulk.at < bulk.end; bulk.at += bulk.item_size) {
        uint64_t key = load_pointer(bulk.at, bulk.pointer_size);
        uint64_t value = load_pointer(bulk.at + bulk.pointer_size, bulk.pointer_size);
        TRY(vec_push(&walk->weak_pairs, (struct walk_weak_pair){key, value}));
    }
    return NULL;
}

static const struct {
    struct error *(*add)(struct walk *walk, struct bulk bulk);
    size_t pointers; /* in an item */
    size_t other_bytes;
} bulk_layouts[BULK_KIND_COUNT] = {
    [BULK_NODES] = {add_nodes, 1, 24},
    [BULK_EDGES] = {add_edges, 1, 4},
    [BULK_ROOTS] = {add_roots, 2, 5},
    [BULK_WEAK_PAIRS] = {add_weak_pairs, 3, 0},
};

bool walk_is_past(const struct walk *walk, enum bulk_kind kind, const struct event *event)
{
    struct cursor payload = event_payload(event);

    return cursor_u32(&payload) < walk->series[kind].next_index && !payload.overrun;
}

struct error *walk_add_bulk(struct walk *walk, enum bulk_kind kind, const struct event *event)
{
    struct bulk_series *series = &walk->series[kind];
    struct cursor payload = event_payload(event);
    struct bulk bulk = {.pointer_size = event->pointer_size == 4 ? 4 : 8};
    uint32_t index = cursor_u32(&payload);
    uint32_t count = cursor_u32(&payload);

    cursor_u16(&payload); /* ClrInstanceID */
    bulk.item_size =
        bulk_layouts[kind].pointers * bulk.pointer_size + bulk_layouts[kind].other_bytes;
    bulk.at = cursor_take(&payload, (uint64_t)count * bulk.item_size);
    bulk.end = payload.at;
    if (payload.overrun) {
        walk->is_damaged = series->has_gap = true;
        return NULL;
    }
    series->has_gap |= index != series->next_index;
    series->next_index = index + 1;
    walk->graph.origin.pointer_size = bulk.pointer_size;
    return bulk_layouts[kind].add(walk, bulk);
}

struct error *walk_add_statics(struct walk *walk, const struct event *event)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct static_roots roots = static_roots_in(event);

    for (struct static_root found; static_roots_next(&roots, &name, &found);) {
        struct walk_root root = {.address = found.address,
                                 .slot = found.id,
                                 .kind = found.is_thread_local ? ROOT_THREAD_STATIC : ROOT_STATIC};
        TRY(buffer_check(&name));
        TRY(heap_keep_string(&walk->graph, found.field, &root.name));
        TRY(vec_push(&walk->roots, root));
    }
    walk->is_damaged |= roots.payload.overrun;
    return NULL;
}
