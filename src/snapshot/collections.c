#include "snapshot/collections.h"

enum {
    DEEPEST_TREE = 128,
    MOST_SEGMENTS = 1 << 20,
    FREE_ENTRY_BELOW = -1, /* in an entry's link to the next */
};

struct visit {
    struct object_reader *reader;
    struct object object;
    const struct collection_kind *kind;
    entry_visitor *visitor;
    void *context;
    uint64_t left; /* ends links that damage has made a ring */
};

struct collection_kind {
    const char *name; /* without the type arguments */
    void (*visit)(struct visit *visit);
    const char *count; /* fields, as far as it has such */
    const char *items;
    uint64_t (*add_up)(struct object_reader *reader, struct object object);
};

static struct object follow(struct visit *visit, struct object object, const char *field)
{
    return read_object(visit->reader, object_field(object, field));
}

static uint64_t number(struct visit *visit, struct object object, const char *field)
{
    return read_number(visit->reader, object_field(object, field));
}

static struct object items_of(struct visit *visit)
{
    return visit->kind->items ? follow(visit, visit->object, visit->kind->items) : visit->object;
}

static void give(struct visit *visit, struct place key, struct place value)
{
    if (visit->left > 0)
        visit->left =
            visit->visitor(visit->context, (struct entry){key, value}) ? visit->left - 1 : 0;
}

static void give_item(struct visit *visit, struct place value)
{
    give(visit, (struct place){0}, value);
}

static void give_pair(struct visit *visit, struct place pair, const char *key, const char *value)
{
    give(visit, place_field(visit->reader, pair, key), place_field(visit->reader, pair, value));
}

/* A queue starts at its head, and wraps around. */
static void visit_list(struct visit *visit)
{
    struct object items = items_of(visit);
    uint64_t head = number(visit, visit->object, "_head");

    for (uint64_t i = 0; visit->left > 0 && i < items.length; i++)
        give_item(visit, object_element(visit->reader, items, (head + i) % items.length));
}

static void visit_stack(struct visit *visit)
{
    struct object items = items_of(visit);

    for (visit->left = MIN(visit->left, items.length); visit->left > 0;)
        give_item(visit, object_element(visit->reader, items, visit->left - 1));
}

static void visit_sorted_list(struct visit *visit)
{
    struct object keys = follow(visit, visit->object, "keys");
    struct object values = items_of(visit);

    for (uint64_t i = 0; visit->left > 0 && i < keys.length; i++)
        give(visit, object_element(visit->reader, keys, i),
             object_element(visit->reader, values, i));
}

/* A Dictionary or a HashSet, which differ in the case of their names. */
static void visit_entries(struct visit *visit)
{
    struct object entries = items_of(visit);

    for (uint64_t i = 0; visit->left > 0 && i < entries.length; i++) {
        struct place entry = object_element(visit->reader, entries, i);
        struct place next = place_field(visit->reader, entry, "next");
        bool is_set = !next.address;
        if ((int64_t)read_number(visit->reader, is_set ? place_field(visit->reader, entry, "Next")
                                                       : next) < FREE_ENTRY_BELOW)
            continue;
        give_pair(visit, entry, "key", is_set ? "Value" : "value");
    }
}

static uint64_t count_entries(struct object_reader *reader, struct object object)
{
    return excess(read_number(reader, object_field(object, "_count")),
                  read_number(reader, object_field(object, "_freeCount")));
}

/* The key of a bucket that has been emptied is the array of buckets. */
static void visit_hashtable(struct visit *visit)
{
    struct object buckets = items_of(visit);

    for (uint64_t i = 0; visit->left > 0 && i < buckets.length; i++) {
        struct place bucket = object_element(visit->reader, buckets, i);
        uint64_t key = read_number(visit->reader, place_field(visit->reader, bucket, "key"));
        if (key && key != buckets.address)
            give_pair(visit, bucket, "key", "val");
    }
}

static void visit_linked_list(struct visit *visit)
{
    for (struct object node = items_of(visit); visit->left > 0 && node.type;
         node = follow(visit, node, "next"))
        give_item(visit, object_field(node, "item"));
}

/* A SortedDictionary is a set of pairs. */
static void visit_tree(struct visit *visit)
{
    struct object set = items_of(visit);
    struct object path[DEEPEST_TREE];
    size_t depth = 0;

    for (struct object node = follow(visit, set, "root"); visit->left > 0;) {
        for (; node.type && depth < DEEPEST_TREE; node = follow(visit, node, "Left"))
            path[depth++] = node;
        if (depth == 0)
            return;
        struct place item = object_field(path[--depth], "Item");
        if (visit->kind->items)
            give_pair(visit, item, "key", "value");
        else
            give_item(visit, item);
        node = follow(visit, path[depth], "Right");
    }
}

static uint64_t count_sorted_pairs(struct object_reader *reader, struct object object)
{
    return read_number(reader, place_field(reader, object_field(object, "_set"), "count"));
}

static void visit_concurrent_dictionary(struct visit *visit)
{
    struct object buckets = follow(visit, items_of(visit), "_buckets");

    for (uint64_t i = 0; visit->left > 0 && i < buckets.length; i++) {
        struct place bucket = object_element(visit->reader, buckets, i);
        for (struct object node =
                 read_object(visit->reader, place_field(visit->reader, bucket, "_node"));
             visit->left > 0 && node.type; node = follow(visit, node, "_next"))
            give(visit, object_field(node, "_key"), object_field(node, "_value"));
    }
}

static uint64_t count_by_lock(struct object_reader *reader, struct object object)
{
    struct object counts =
        read_object(reader, place_field(reader, object_field(object, "_tables"), "_countPerLock"));
    uint64_t sum = 0;

    for (uint64_t i = 0; i < counts.length; i++)
        sum += read_number(reader,
                           (struct place){object_element(reader, counts, i).address, ELEMENT_U4});
    return sum;
}

/* A ring of slots. Closing it to further items moves its tail on by twice its size. */
struct segment {
    struct object slots;
    uint32_t head;
    uint32_t count;
};

static struct segment read_segment(struct object_reader *reader, struct object object)
{
    struct place ends = object_field(object, "_headAndTail");
    struct segment segment = {read_object(reader, object_field(object, "_slots")),
                              (uint32_t)read_number(reader, place_field(reader, ends, "Head"))};

    segment.count = (uint32_t)read_number(reader, place_field(reader, ends, "Tail")) - segment.head;
    if (segment.count > segment.slots.length)
        segment.count = MIN(segment.count - 2 * segment.slots.length, segment.slots.length);
    return segment;
}

static void visit_concurrent_queue(struct visit *visit)
{
    struct object at = items_of(visit);

    for (size_t left = MOST_SEGMENTS; left > 0 && at.type && visit->left > 0; left--) {
        struct segment segment = read_segment(visit->reader, at);
        for (uint32_t i = 0; visit->left > 0 && i < segment.count; i++) {
            struct place slot = object_element(visit->reader, segment.slots,
                                               (segment.head + i) % segment.slots.length);
            give_item(visit, place_field(visit->reader, slot, "Item"));
        }
        at = follow(visit, at, "_nextSegment");
    }
}

static uint64_t count_by_segment(struct object_reader *reader, struct object object)
{
    struct object at = read_object(reader, object_field(object, "_head"));
    uint64_t sum = 0;

    for (size_t left = MOST_SEGMENTS; left > 0 && at.type; left--) {
        sum += read_segment(reader, at).count;
        at = read_object(reader, object_field(at, "_nextSegment"));
    }
    return sum;
}

#define GENERIC "System.Collections.Generic."
#define CONCURRENT "System.Collections.Concurrent."

static const struct collection_kind array_kind = {.visit = visit_list};

static const struct collection_kind kinds[] = {
    {GENERIC "List", visit_list, "_size", "_items"},
    {GENERIC "Queue", visit_list, "_size", "_array"},
    {GENERIC "Stack", visit_stack, "_size", "_array"},
    {GENERIC "Dictionary", visit_entries, NULL, "_entries", count_entries},
    {GENERIC "HashSet", visit_entries, NULL, "_entries", count_entries},
    {GENERIC "LinkedList", visit_linked_list, "count", "head"},
    {GENERIC "SortedList", visit_sorted_list, "_size", "values"},
    {GENERIC "SortedSet", visit_tree, "count"},
    {GENERIC "SortedDictionary", visit_tree, NULL, "_set", count_sorted_pairs},
    {CONCURRENT "ConcurrentDictionary", visit_concurrent_dictionary, NULL, "_tables",
     count_by_lock},
    {CONCURRENT "ConcurrentQueue", visit_concurrent_queue, NULL, "_head", count_by_segment},
    {"System.Collections.ArrayList", visit_list, "_size", "_items"},
    {"System.Collections.Hashtable", visit_hashtable, "_count", "_buckets"},
};

/* The name of a type that is nested in a collection starts the same, so a field is checked too. */
static const struct collection_kind *kind_of(struct object_reader *reader, struct object object)
{
    if (object.type && object.type->element_size)
        return object.type->address == reader->snapshot->string_type ? NULL : &array_kind;
    for (const struct snapshot_type *type = object.type; type; type = type->parent) {
        size_t length = strcspn(type->name, "<");
        for (const struct collection_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
            if (strncmp(kind->name, type->name, length) == 0 && !kind->name[length] &&
                snapshot_type_field(type, kind->items ?: kind->count))
                return kind;
        }
    }
    return NULL;
}

bool is_collection(struct object_reader *reader, struct object object)
{
    return kind_of(reader, object);
}

uint64_t collection_count(struct object_reader *reader, struct object collection)
{
    const struct collection_kind *kind = kind_of(reader, collection);

    if (kind && kind->add_up)
        return kind->add_up(reader, collection);
    return kind && kind->count
               ? (uint32_t)read_number(reader, object_field(collection, kind->count))
               : collection.length;
}

void collection_visit(struct object_reader *reader, struct object collection, entry_visitor *visit,
                      void *context)
{
    const struct collection_kind *kind = kind_of(reader, collection);

    if (kind)
        kind->visit(&(struct visit){reader, collection, kind, visit, context,
                                    collection_count(reader, collection)});
}
