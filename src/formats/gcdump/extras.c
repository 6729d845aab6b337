#include "formats/gcdump/extras.h"

#include "model/heap_assembly.h"

#define MAGIC "clrlens"

/* Each record is a kind, a size and that many bytes, so a reader can skip a kind that is new. */
enum record_kind {
    RECORD_INCOMPLETE = 1,
    RECORD_WALK,
    RECORD_WEAK_HANDLE,
    RECORD_WEAK_PAIR,
    RECORD_TRUE_SIZE,
    RECORD_FROZEN_RANGE,
    RECORD_FIELD_NAME,
    RECORD_REFERENCE_FIELDS,
    RECORD_OWNER,
    RECORD_RESIDENT,
    RECORD_AOT_IMAGE,
};

void extras_deinit(struct extras *extras)
{
    vec_deinit(&extras->weakly_held);
    vec_deinit(&extras->weak_pairs);
    vec_deinit(&extras->true_sizes);
}

static void put_numbers(struct buffer *out, enum record_kind kind, const uint64_t *numbers,
                        size_t count)
{
    buffer_u8(out, kind);
    buffer_u8(out, 0);

    size_t start = out->size;
    for (size_t i = 0; i < count; i++)
        buffer_varuint(out, numbers[i]);
    if (!out->failed)
        out->data[start - 1] = (char)(out->size - start);
}

#define PUT_NUMBERS(out, kind, ...)                                                                \
    put_numbers(out, kind, (uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))

static void put_true_sizes(const struct heap_graph *graph, struct buffer *out)
{
    bool has_any = false;

    vec_for_each (shape, &graph->shapes)
        has_any |= shape->size > INT32_MAX;
    for (uint32_t object = 0; has_any && object < heap_object_count(graph); object++) {
        if (heap_object_size(graph, object) > INT32_MAX)
            PUT_NUMBERS(out, RECORD_TRUE_SIZE, object, heap_object_size(graph, object));
    }
}

static void put_text(struct buffer *out, enum record_kind kind, const char *text)
{
    buffer_u8(out, kind);
    buffer_varuint(out, strlen(text) + 1);
    buffer_append(out, text, strlen(text) + 1);
}

/* All the records share 2 GB, and a dump without its fields is better than none. */
static struct cursor begin_fields(const struct heap_graph *graph, struct buffer *out)
{
    const struct packed *fields = &graph->reference_fields;
    size_t size = fields->count * fields->width;

    if (size == 0 || size > INT32_MAX / 4 * 3)
        return cursor_over(NULL, 0);
    for (uint32_t field = NO_FIELD + 1; field < interner_count(&graph->field_names); field++)
        put_text(out, RECORD_FIELD_NAME, heap_field_name(graph, field));
    buffer_u8(out, RECORD_REFERENCE_FIELDS);
    buffer_varuint(out, 1 + size);
    buffer_u8(out, (uint8_t)fields->width);
    return cursor_over(fields->bytes, size);
}

static void put_owners(const struct owner_table *table, struct buffer *out)
{
    for (uint32_t i = 0; i < table->owners.count; i++) {
        const char *name = interner_get(&table->names, i);
        buffer_u8(out, RECORD_OWNER);
        buffer_varuint(out, 1 + strlen(name) + 1);
        buffer_u8(out, (uint8_t)table->owners.items[i]);
        buffer_append(out, name, strlen(name) + 1);
    }
}

static void put_image(const struct aot_image *image, struct buffer *out)
{
    const char *path = image->path ?: "", *build_id = image->build_id ?: "";

    buffer_u8(out, RECORD_AOT_IMAGE);
    buffer_varuint(out, sizeof(image->base) + strlen(path) + 1 + strlen(build_id) + 1);
    buffer_u64(out, image->base);
    buffer_append(out, path, strlen(path) + 1);
    buffer_append(out, build_id, strlen(build_id) + 1);
}

struct cursor extras_encode(const struct heap_graph *graph, struct buffer *out)
{
    const struct heap_origin *origin = &graph->origin;

    buffer_append(out, MAGIC, sizeof(MAGIC));
    if (graph->why_incomplete)
        put_text(out, RECORD_INCOMPLETE, graph->why_incomplete);
    if (origin->gc_resident_bytes > 0)
        PUT_NUMBERS(out, RECORD_RESIDENT, origin->gc_resident_bytes, origin->file_resident_bytes,
                    origin->gc_heaps);
    if (origin->image.base)
        put_image(&origin->image, out);
    PUT_NUMBERS(out, RECORD_WALK, origin->gc_number, (uint64_t)origin->pause, origin->lost_events);
    vec_for_each (root, &graph->roots) {
        if (!heap_root_retains(root))
            PUT_NUMBERS(out, RECORD_WEAK_HANDLE, root->object);
    }
    vec_for_each (pair, &graph->weak_pairs)
        PUT_NUMBERS(out, RECORD_WEAK_PAIR, pair->key, pair->value);
    vec_for_each (range, &graph->ranges) {
        if (range->generation == GENERATION_FROZEN)
            PUT_NUMBERS(out, RECORD_FROZEN_RANGE, range->start, range->end);
    }
    put_true_sizes(graph, out);
    put_owners(&graph->owners, out);
    return begin_fields(graph, out);
}

bool extras_are_ours(struct cursor field)
{
    return strcmp(cursor_string(&field), MAGIC) == 0;
}

static struct error *decode_field_name(struct cursor *record, struct heap_graph *graph)
{
    const char *name = cursor_string(record);
    uint32_t expected = MAX(interner_count(&graph->field_names), NO_FIELD + 1);
    uint32_t field;

    TRY(check_limit(MAX_CODE_NAME_SIZE, strlen(name)));
    TRY(heap_intern_field(graph, name, &field));
    return field == expected ? NULL : error_new("the heap dump is damaged: a field is named twice");
}

static struct error *decode_reference_fields(struct cursor *record, struct packed *fields)
{
    size_t width = cursor_u8(record);

    packed_deinit(fields);
    if (width == 0 || width > sizeof(uint32_t))
        return error_new("the heap dump is damaged: the numbers of its fields have %zu bytes",
                         width);

    size_t count = cursor_left(record) / width;
    TRY(packed_reserve(fields, count, UINT32_MAX >> 8 * (sizeof(uint32_t) - width)));
    cursor_copy(record, fields->bytes, count * width);
    fields->count = count;
    return NULL;
}

static struct error *decode_owner(struct cursor *record, struct owner_table *table)
{
    uint8_t owner = cursor_u8(record);

    return owner < OWNER_COUNT ? owner_table_add(table, cursor_string(record), owner) : NULL;
}

static struct error *decode_resident(struct cursor *record, struct heap_origin *origin)
{
    origin->gc_resident_bytes = cursor_varuint(record);
    origin->file_resident_bytes = cursor_varuint(record);
    origin->gc_heaps = cursor_left(record) > 0 ? (uint32_t)cursor_varuint(record) : 0;
    return NULL;
}

static struct error *decode_image(struct cursor *record, struct heap_graph *graph)
{
    struct aot_image *image = &graph->origin.image;

    image->base = cursor_u64(record);
    TRY(heap_keep_string(graph, cursor_string(record), &image->path));
    return heap_keep_string(graph, cursor_string(record), &image->build_id);
}

static struct error *decode_record(uint64_t kind, struct cursor *record, struct extras *extras,
                                   struct heap_graph *graph)
{
    if (kind == RECORD_INCOMPLETE)
        return heap_mark_incomplete(graph, "%s", cursor_string(record));
    if (kind == RECORD_FIELD_NAME)
        return decode_field_name(record, graph);
    if (kind == RECORD_REFERENCE_FIELDS)
        return decode_reference_fields(record, &graph->reference_fields);
    if (kind == RECORD_OWNER)
        return decode_owner(record, &graph->owners);
    if (kind == RECORD_RESIDENT)
        return decode_resident(record, &graph->origin);
    if (kind == RECORD_AOT_IMAGE)
        return decode_image(record, graph);
    if (kind < RECORD_WALK || kind > RECORD_FROZEN_RANGE)
        return NULL;

    uint64_t first = cursor_varuint(record);
    uint32_t node = (uint32_t)MIN(first, NO_OBJECT);
    if (kind == RECORD_WEAK_HANDLE)
        return vec_push(&extras->weakly_held, node);

    uint64_t second = cursor_varuint(record);
    if (kind == RECORD_WEAK_PAIR)
        return vec_push(&extras->weak_pairs,
                        (struct heap_weak_pair){node, (uint32_t)MIN(second, NO_OBJECT)});
    if (kind == RECORD_TRUE_SIZE)
        return vec_push(&extras->true_sizes, (struct true_size){node, second});
    if (kind == RECORD_FROZEN_RANGE)
        return vec_push(&graph->ranges, (struct heap_range){first, second, GENERATION_FROZEN});
    graph->origin.gc_number = (uint32_t)first;
    graph->origin.pause = (int64_t)MIN(second, INT64_MAX);
    graph->origin.lost_events = cursor_varuint(record);
    return NULL;
}

struct error *extras_decode(struct cursor field, struct extras *extras, struct heap_graph *graph)
{
    cursor_string(&field);
    while (cursor_left(&field) > 0) {
        uint64_t kind = cursor_varuint(&field);
        struct cursor record = cursor_slice(&field, cursor_varuint(&field));
        if (!record.overrun)
            TRY(decode_record(kind, &record, extras, graph));
        if (field.overrun || record.overrun)
            return error_new("the heap dump is damaged: a record of clrlens's is too short");
    }
    return NULL;
}
