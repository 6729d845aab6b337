#include "formats/gcdump/write_graph.h"

#include "formats/gcdump/encoder.h"
#include "formats/gcdump/format.h"
#include "formats/gcdump/labels.h"
#include "formats/gcdump/type_names.h"

enum {
    BATCH = 4096, /* objects, or references */
    MAX_LABEL_DEPTH = 4,
    /* Readers take a node at offset 0 to be undefined, so one of that type and no children is
     * there. */
    UNDEFINED_NODE_SIZE = 2,
};

/* How every node of one shape begins: its type, and its size if that is not the type's. */
struct node_head {
    uint8_t bytes[2 * MAX_NUMBER_SIZE];
    uint8_t size;
};

struct label_node {
    struct label label;
    uint32_t type;
    uint32_t child_labels;
    size_t offset; /* in `label_data` */
};

struct graph_writer {
    const struct heap_graph *graph;
    struct observer *observer;
    struct outfile *file;
    struct buffer types;
    uint32_t type_count;
    VEC(struct node_head) heads; /* by shape */
    VEC(struct label_node) labels;
    struct buffer label_data;
    uint64_t data_size;
};

static void graph_writer_deinit(struct graph_writer *writer)
{
    buffer_deinit(&writer->types);
    vec_deinit(&writer->heads);
    vec_deinit(&writer->labels);
    buffer_deinit(&writer->label_data);
}

static uint32_t add_type(struct graph_writer *writer, const char *name, uint32_t size,
                         const char *module)
{
    encode_string(&writer->types, name);
    buffer_u32(&writer->types, size);
    encode_string(&writer->types, *module ? module : NULL);
    return writer->type_count++;
}

/* A stored type is a class and a bucket, and has the size of its first object. */
static struct error *plan_types(struct graph_writer *writer)
{
    const struct heap_graph *graph = writer->graph;
    CLEANUP(map_deinit) struct map types = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};

    add_type(writer, "UNDEFINED", 0, "");
    vec_for_each (shape, &graph->shapes) {
        const struct heap_class *class = &graph->classes.items[shape->class];
        unsigned bucket = bucket_of_size(shape->size);
        uint32_t size = (uint32_t)MIN(shape->size, INT32_MAX);
        uint64_t *type_and_size;

        TRY_ALLOC(type_and_size = map_entry(&types, map_pair(shape->class, bucket)));
        if (*type_and_size == 0) {
            buffer_clear(&name);
            buffer_puts(&name, heap_type_name(graph, class->type));
            bucket_append_suffix(&name, bucket);
            *type_and_size =
                map_pair(add_type(writer, buffer_string(&name), size, class->module), size);
        }

        struct node_head head = {0};
        bool has_own_size = size != (uint32_t)*type_and_size;
        uint8_t *end = number_put(head.bytes, (int32_t)(*type_and_size >> 32 << 1 | has_own_size));
        if (has_own_size)
            end = number_put(end, (int32_t)size);
        head.size = (uint8_t)(end - head.bytes);
        TRY(vec_push(&writer->heads, head));
    }
    return buffer_check(&name);
}

static struct error *plan_labels(struct graph_writer *writer)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct label_iterator iterator = {writer->graph};
    size_t latest[MAX_LABEL_DEPTH] = {0};

    for (struct label label; label_next(&iterator, &label);) {
        buffer_clear(&text);
        label_append_text(&label, &text);
        latest[label.depth] = writer->labels.count;
        TRY(vec_push(&writer->labels,
                     (struct label_node){label, add_type(writer, buffer_string(&text), 0, "")}));
        if (label.depth > 0)
            writer->labels.items[latest[label.depth - 1]].child_labels++;
    }
    if (writer->labels.count > INT32_MAX - heap_object_count(writer->graph))
        return error_new("the heap has more objects and roots than a .gcdump can number");
    return buffer_check(&text);
}

static void append_number(struct buffer *out, int32_t number)
{
    uint8_t bytes[MAX_NUMBER_SIZE];

    buffer_append(out, bytes, (size_t)(number_put(bytes, number) - bytes));
}

static void encode_label(struct graph_writer *writer, size_t index)
{
    struct label_node *node = &writer->labels.items[index];
    uint32_t self = heap_object_count(writer->graph) + (uint32_t)index;
    struct buffer *out = &writer->label_data;

    node->offset = out->size;
    append_number(out, (int32_t)(node->type << 1));
    append_number(out, (int32_t)(node->child_labels + node->label.root_count));
    for (uint32_t distance = 1, left = node->child_labels; left > 0; distance++) {
        if (node[distance].label.depth == node->label.depth + 1) {
            append_number(out, (int32_t)distance);
            left--;
        }
    }
    for (size_t i = 0; i < node->label.root_count; i++)
        append_number(out, (int32_t)(node->label.roots[i].object - self));
}

/* Writes what is pending, and gives room for `size` more bytes. batch_end() keeps those used. */
static inline struct error *batch_begin(struct graph_writer *writer, size_t size, uint8_t **at)
{
    struct buffer *out = &writer->file->pending;

    TRY(observer_check(writer->observer));
    TRY(outfile_drain(writer->file));
    TRY_ALLOC(buffer_reserve(out, size));
    *at = (uint8_t *)out->data + out->size;
    return NULL;
}

static void batch_end(struct graph_writer *writer, const uint8_t *end)
{
    struct buffer *out = &writer->file->pending;

    out->size = (size_t)(end - (const uint8_t *)out->data);
}

/* Writes a part for each object from `first` until `end`. */
typedef struct error *batch_writer(struct graph_writer *writer, uint32_t first, uint32_t end);

static struct error *write_each_object(struct graph_writer *writer, batch_writer *write_batch)
{
    uint32_t count = heap_object_count(writer->graph);

    for (uint32_t first = 0; first < count; first += BATCH)
        TRY(write_batch(writer, first, MIN(first + BATCH, count)));
    return NULL;
}

/* These loops work on a copy of the graph, which the compiler knows that no store can change. */
static struct error *write_offsets(struct graph_writer *writer, uint32_t first, uint32_t end)
{
    const struct heap_graph graph = *writer->graph;
    const struct node_head *heads = writer->heads.items;
    uint64_t offset = writer->data_size;
    uint8_t *at;

    TRY(batch_begin(writer, BATCH * sizeof(uint32_t), &at));
    for (uint32_t object = first; object < end; object++) {
        struct heap_references references = heap_object_references(&graph, object);

        at = mempcpy(at, &offset, sizeof(uint32_t));
        offset += heads[packed_get(&graph.object_shapes, object)].size;
        offset += number_size((int32_t)references.count);
        for (size_t i = 0; i < references.count; i++)
            offset += number_size((int32_t)(references.objects[i] - object));
    }
    batch_end(writer, at);
    writer->data_size = offset;
    return NULL;
}

static void write_data_size(struct graph_writer *writer)
{
    struct buffer *out = &writer->file->pending;

    if (writer->data_size <= INT32_MAX) {
        buffer_u32(out, (uint32_t)writer->data_size);
        return;
    }
    buffer_u32(out, (uint32_t)LONG_NODE_DATA);
    buffer_u64(out, writer->data_size);
    notify(writer->observer, NOTICE_WARNING,
           "this heap is too large for other tools: only clrlens will open its .gcdump");
}

static struct error *write_nodes(struct graph_writer *writer, uint32_t first, uint32_t end)
{
    const struct heap_graph graph = *writer->graph;
    const struct node_head *heads = writer->heads.items;
    const size_t room = BATCH * (sizeof(struct node_head) + 2 * MAX_NUMBER_SIZE);
    size_t references_left = BATCH;
    uint8_t *at;

    TRY(batch_begin(writer, room, &at));
    for (uint32_t object = first; object < end; object++) {
        struct heap_references references = heap_object_references(&graph, object);
        const struct node_head *head = &heads[packed_get(&graph.object_shapes, object)];

        memcpy(at, head->bytes, sizeof(head->bytes));
        at = number_put(at + head->size, (int32_t)references.count);
        for (size_t i = 0; i < references.count; i++) {
            at = number_put(at, (int32_t)(references.objects[i] - object));
            if (UNLIKELY(--references_left == 0)) {
                batch_end(writer, at);
                TRY(batch_begin(writer, room, &at));
                references_left = BATCH;
            }
        }
    }
    batch_end(writer, at);
    return NULL;
}

static struct error *write_addresses(struct graph_writer *writer, uint32_t first, uint32_t end)
{
    const struct heap_graph graph = *writer->graph;
    uint8_t *at;

    TRY(batch_begin(writer, BATCH * sizeof(uint64_t), &at));
    for (uint32_t object = first; object < end; object++) {
        uint64_t address = heap_object_address(&graph, object);
        at = mempcpy(at, &address, sizeof(address));
    }
    batch_end(writer, at);
    return NULL;
}

struct error *gcdump_write_graph(const struct heap_graph *graph, struct observer *observer,
                                 struct outfile *file)
{
    CLEANUP(graph_writer_deinit) struct graph_writer writer = {graph, observer, file};
    struct buffer *out = &file->pending;

    TRY(plan_types(&writer));
    TRY(plan_labels(&writer));
    for (size_t i = 0; i < writer.labels.count; i++)
        encode_label(&writer, i);
    TRY(buffer_check(&writer.types));
    TRY(buffer_check(&writer.label_data));

    uint32_t node_count = heap_object_count(graph) + (uint32_t)writer.labels.count;
    buffer_u64(out, graph->bytes);
    buffer_u32(out, heap_object_count(graph)); /* the topmost label */
    buffer_u32(out, writer.type_count);
    buffer_append(out, writer.types.data, writer.types.size);
    buffer_u32(out, node_count);
    writer.data_size = UNDEFINED_NODE_SIZE;
    TRY(write_each_object(&writer, write_offsets));
    vec_for_each (label, &writer.labels)
        buffer_u32(out, (uint32_t)(writer.data_size + label->offset));
    writer.data_size += writer.label_data.size;

    write_data_size(&writer);
    buffer_repeat(out, 0, UNDEFINED_NODE_SIZE);
    TRY(write_each_object(&writer, write_nodes));
    buffer_append(out, writer.label_data.data, writer.label_data.size);

    buffer_u32(out, node_count);
    TRY(write_each_object(&writer, write_addresses));
    buffer_repeat(out, 0, writer.labels.count * sizeof(uint64_t));
    return NULL;
}
