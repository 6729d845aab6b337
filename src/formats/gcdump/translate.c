#include "formats/gcdump/format.h"
#include "formats/gcdump/labels.h"
#include "formats/gcdump/stored.h"
#include "formats/gcdump/type_names.h"
#include "model/heap_assembly.h"

#define NO_SHAPE UINT32_MAX

enum {
    BLOCK_NODES = 64,
    NODES_BETWEEN_CHECKS = 1 << 16
};

struct node {
    uint32_t index;
    uint32_t type;
    uint64_t size;
    uint32_t children_left;
    struct cursor children;
};

struct found_label {
    uint32_t node;
    enum heap_root_kind outer;
};

/* Objects keep the order of their nodes, so a node's object is a matter of counting labels. */
struct block {
    uint64_t label_bits;
    uint32_t labels_before;
};

struct translation {
    const struct stored_graph *stored;
    struct heap_graph *graph;
    VEC(struct block) blocks;
    VEC(struct found_label) labels;
    VEC(uint32_t) wraps;        /* the nodes at which the 32-bit offsets start over */
    VEC(uint32_t) usual_shapes; /* by stored type, which is also the class */
    struct buffer name;
    uint64_t references; /* of all nodes so far */
    struct growth names; /* any number of roots may share a long one */
    bool has_peer_names;
};

static void translation_deinit(struct translation *translation)
{
    vec_deinit(&translation->blocks);
    vec_deinit(&translation->labels);
    vec_deinit(&translation->wraps);
    vec_deinit(&translation->usual_shapes);
    buffer_deinit(&translation->name);
}

static struct error *damaged(uint32_t node, const char *what)
{
    return error_new("the heap dump is damaged: object %u %s", node, what);
}

static uint32_t stored_offset(const struct stored_graph *stored, uint32_t node)
{
    return load_u32(stored->offsets.data + node * sizeof(uint32_t));
}

/* Only our files have more than 4 GB of nodes, and those lie in order. */
static struct error *find_wraps(struct translation *translation)
{
    const struct stored_graph *stored = translation->stored;

    for (uint32_t i = 1; stored->node_data.size > UINT32_MAX && i < stored->node_count; i++) {
        if (stored_offset(stored, i) < stored_offset(stored, i - 1))
            TRY(vec_push(&translation->wraps, i));
    }
    if (translation->wraps.count > stored->node_data.size >> 32)
        return damaged(*vec_last(&translation->wraps), "lies outside the file");
    return NULL;
}

static ALWAYS_INLINE struct error *node_open(const struct translation *translation, uint32_t index,
                                             struct node *node)
{
    const struct stored_graph *stored = translation->stored;
    struct cursor bytes = cursor_over(stored->node_data.data, stored->node_data.size);
    uint64_t offset = stored_offset(stored, index);

    vec_for_each (wrap, &translation->wraps)
        offset += (uint64_t)(index >= *wrap) << 32;
    cursor_take(&bytes, offset);

    uint32_t type_and_flag = (uint32_t)cursor_number(&bytes);
    *node = (struct node){.index = index, .type = type_and_flag >> 1};
    if (node->type >= stored->types.count)
        return damaged(index, "has no type");
    node->size =
        type_and_flag & 1 ? (uint32_t)cursor_number(&bytes) : stored->types.items[node->type].size;
    node->children_left = (uint32_t)cursor_number(&bytes);
    node->children = bytes;
    if (bytes.overrun || node->children_left > cursor_left(&bytes))
        return damaged(index, "lies outside the file");
    return node->size > INT32_MAX ? damaged(index, "has a negative size") : NULL;
}

static inline struct error *node_next_child(const struct translation *translation,
                                            struct node *node, uint32_t *child)
{
    *child = node->index + (uint32_t)cursor_number(&node->children);
    node->children_left--;
    if (UNLIKELY(*child >= translation->stored->node_count || node->children.overrun))
        return damaged(node->index, "refers to an object that is not there");
    return NULL;
}

/* Nodes that shared their bytes could make a small file into a huge graph. */
static struct error *count_references(struct translation *translation, const struct node *node)
{
    translation->references += node->children_left;
    if (translation->references > translation->stored->node_data.size)
        return damaged(node->index, "overlaps another");
    return NULL;
}

/* NO_OBJECT for a label. */
static uint32_t object_of_node(const struct translation *translation, uint32_t node)
{
    const struct block *block = &translation->blocks.items[node / BLOCK_NODES];
    uint64_t bit = UINT64_C(1) << node % BLOCK_NODES;

    if (LIKELY(block->label_bits == 0))
        return node - block->labels_before;
    if (block->label_bits & bit)
        return NO_OBJECT;
    return node - block->labels_before - __builtin_popcountll(block->label_bits & (bit - 1));
}

/* dotnet-gcdump puts the type of a static's value where one expects the type that declares it. */
static const char *without_value_type(const struct translation *translation, const char *name,
                                      const struct stored_type *type)
{
    size_t length = type->name_length;

    if (translation->stored->is_from_dotnet_gcdump && strncmp(name, type->name, length) == 0 &&
        name[length] == '.')
        return name + length + 1;
    return name;
}

/* For now a root has its node in place of its object. */
static struct error *add_label_or_root(struct translation *translation, uint32_t index,
                                       enum heap_root_kind kind, const char *name)
{
    const struct stored_graph *stored = translation->stored;
    uint64_t *label_bits = &translation->blocks.items[index / BLOCK_NODES].label_bits;
    uint64_t bit = UINT64_C(1) << index % BLOCK_NODES;
    struct node node;

    TRY(node_open(translation, index, &node));

    TRY(growth_add(&translation->names, strlen(name)));
    const struct stored_type *type = &stored->types.items[node.type];
    if (node.size > 0 || (index != stored->root && type->name[0] != '['))
        return heap_add_root(translation->graph, index, kind,
                             without_value_type(translation, name, type));
    if (*label_bits & bit)
        return NULL;
    *label_bits |= bit;
    return vec_push(&translation->labels, (struct found_label){index, kind});
}

static struct error *open_label(struct translation *translation, struct found_label label)
{
    struct buffer *name = &translation->name;
    struct node node;

    TRY(node_open(translation, label.node, &node));
    TRY(count_references(translation, &node));

    const char *text = translation->stored->types.items[node.type].name;
    TRY(growth_add(&translation->names, strlen(text)));
    if (label.node == translation->stored->root)
        translation->has_peer_names =
            !translation->stored->is_ours && strcmp(text, DOTNET_ROOTS_LABEL) == 0;
    buffer_clear(name);

    enum heap_root_kind kind = label_parse(text, label.outer, name);
    TRY(buffer_check(name));
    while (node.children_left > 0) {
        uint32_t child;
        TRY(node_next_child(translation, &node, &child));
        TRY(add_label_or_root(translation, child, kind, buffer_string(name)));
    }
    return NULL;
}

static struct error *translate_roots(struct translation *translation)
{
    const struct stored_graph *stored = translation->stored;
    uint32_t labels = 0;

    if (stored->root >= stored->node_count)
        return error_new("the heap dump is damaged: it has no root");
    TRY(vec_extend_to(&translation->blocks, stored->node_count / BLOCK_NODES + 1));
    TRY(add_label_or_root(translation, stored->root, ROOT_OTHER, ""));
    for (size_t i = 0; i < translation->labels.count; i++)
        TRY(open_label(translation, translation->labels.items[i]));
    vec_for_each (block, &translation->blocks) {
        block->labels_before = labels;
        labels += __builtin_popcountll(block->label_bits);
    }
    vec_for_each (root, &translation->graph->roots)
        root->object = object_of_node(translation, root->object);
    return NULL;
}

static struct error *translate_types(struct translation *translation)
{
    struct buffer *name = &translation->name;

    vec_for_each (type, &translation->stored->types) {
        uint32_t class;

        buffer_clear(name);
        if (translation->has_peer_names)
            append_peer_type_name(name, type->name, type->name_length);
        else
            buffer_append(name, type->name, type->name_length);
        TRY(buffer_check(name));
        TRY(heap_add_class(translation->graph, &class));
        TRY(heap_name_class(translation->graph, class, buffer_string(name), type->module));
        TRY(vec_push(&translation->usual_shapes, NO_SHAPE));
    }
    return NULL;
}

static int compare_node_to_true_size(const void *key, const void *item)
{
    return COMPARE(*(const uint32_t *)key, ((const struct true_size *)item)->node);
}

static struct error *find_shape(struct translation *translation, const struct node *node,
                                uint32_t *shape)
{
    const struct extras *extras = &translation->stored->extras;
    uint32_t *usual = &translation->usual_shapes.items[node->type];
    uint64_t size = node->size;

    if (UNLIKELY(size == INT32_MAX && extras->true_sizes.count > 0)) {
        const struct true_size *known =
            bsearch(&node->index, extras->true_sizes.items, extras->true_sizes.count,
                    sizeof(*known), compare_node_to_true_size);
        size = known ? known->size : size;
    }
    if (*usual == NO_SHAPE || translation->graph->shapes.items[*usual].size != size)
        TRY(heap_intern_shape(translation->graph, node->type, size, usual));
    *shape = *usual;
    return NULL;
}

static struct error *translate_object(struct translation *translation, uint32_t index)
{
    struct heap_graph *graph = translation->graph;
    struct packed *addresses = &graph->object_addresses;
    struct node node;
    uint32_t shape;

    TRY(node_open(translation, index, &node));
    TRY(count_references(translation, &node));
    TRY(find_shape(translation, &node, &shape));
    while (node.children_left > 0) {
        uint32_t child;
        TRY(node_next_child(translation, &node, &child));
        uint32_t object = object_of_node(translation, child);
        if (object != NO_OBJECT)
            TRY(vec_push(&graph->references, object));
    }
    packed_set(addresses, heap_object_count(graph), packed_get(addresses, index));
    return heap_add_object_at_address(graph, shape, graph->references.count);
}

static struct error *find_extra_object(const struct translation *translation, uint32_t *node)
{
    if (*node >= translation->stored->node_count || object_of_node(translation, *node) == NO_OBJECT)
        return damaged(*node, "is held weakly, but is not there");
    *node = object_of_node(translation, *node);
    return NULL;
}

static struct error *translate_extras(const struct translation *translation)
{
    const struct extras *extras = &translation->stored->extras;

    vec_for_each (node, &extras->weakly_held) {
        uint32_t object = *node;
        TRY(find_extra_object(translation, &object));
        TRY(heap_add_root(translation->graph, object, ROOT_WEAK_HANDLE, ""));
    }
    vec_for_each (nodes, &extras->weak_pairs) {
        struct heap_weak_pair pair = *nodes;
        TRY(find_extra_object(translation, &pair.key));
        TRY(find_extra_object(translation, &pair.value));
        TRY(vec_push(&translation->graph->weak_pairs, pair));
    }
    return NULL;
}

struct error *stored_graph_translate(const struct stored_graph *stored, struct observer *observer,
                                     struct heap_graph *graph)
{
    CLEANUP(translation_deinit)
    struct translation translation = {stored, graph, .names = {stored->file_size}};

    TRY(find_wraps(&translation));
    TRY(translate_roots(&translation));
    TRY(translate_types(&translation));
    for (uint32_t node = 0; node < stored->node_count; node++) {
        if (node % NODES_BETWEEN_CHECKS == 0)
            TRY(observer_check(observer));
        if (object_of_node(&translation, node) != NO_OBJECT)
            TRY(translate_object(&translation, node));
    }
    graph->object_addresses.count = heap_object_count(graph);
    TRY(translate_extras(&translation));
    if (heap_has_fields(graph) && graph->reference_fields.count != heap_reference_count(graph))
        return error_new("the heap dump is damaged: its fields and references do not add up");
    graph->origin.root_nodes = translation.labels.count;
    graph->origin.root_references = translation.references - heap_reference_count(graph);
    return heap_seal(graph);
}
