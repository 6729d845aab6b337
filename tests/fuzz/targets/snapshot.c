/*
 * A heap, and what a DAC says of it. The input is a list of parts, each a byte for its kind, a
 * 64-bit address, a 16-bit size and that many bytes: the records that answer a question of that
 * kind and address, or with any other kind the memory at that address. The graph must be sound
 * whatever they are, and every object is then shown.
 */
#include "jobs/heap_strings.h"
#include "output/outline.h"
#include "snapshot/graph.h"
#include "snapshot/values.h"
#include "support/fuzz.h"

enum {
    MEMORY = DAC_QUESTION_COUNT,
    MOST_OBJECTS_SHOWN = 32
};

static struct cursor all_parts;

/* Gives the bytes from the address on. */
static struct cursor find_part(uint64_t kind, uint64_t address)
{
    for (struct cursor parts = all_parts; cursor_left(&parts) > 0;) {
        uint8_t own_kind = cursor_u8(&parts);
        uint64_t offset = address - cursor_u64(&parts);
        struct cursor part = cursor_slice(&parts, cursor_u16(&parts));
        if (MIN(own_kind, MEMORY) == kind && offset < (kind == MEMORY ? cursor_left(&part) : 1)) {
            cursor_take(&part, offset);
            return part;
        }
    }
    return cursor_over(NULL, 0);
}

static struct error *read_part(struct memory *memory, uint64_t address, void *into, size_t size,
                               size_t *got)
{
    struct cursor part = find_part(MEMORY, address);

    (void)memory;
    *got = MIN(size, cursor_left(&part));
    cursor_copy(&part, into, *got);
    return NULL;
}

static struct error *answer(struct dac *dac, struct dac_question question, dac_visitor *visit,
                            void *context)
{
    (void)dac;
    return dac_visit_records(find_part(question.kind, question.address), visit, context);
}

static void keep_dac(struct dac *dac)
{
    (void)dac;
}

static struct error *ignore(struct table *table)
{
    (void)table;
    return NULL;
}

static struct error *ignore_row(struct table *table, const struct value *cells)
{
    (void)cells;
    return ignore(table);
}

static void require_sound(const struct heap_graph *graph)
{
    uint32_t count = heap_object_count(graph);
    uint64_t bytes = 0, references = 0;

    for (uint32_t object = 0; object < count; object++) {
        struct heap_references held = heap_object_references(graph, object);
        require(object == 0 ||
                heap_object_address(graph, object - 1) < heap_object_address(graph, object));
        for (size_t i = 0; i < held.count; i++)
            require(held.objects[i] < count);
        bytes += heap_object_size(graph, object);
        references += held.count;
    }
    require(bytes == graph->bytes && references == heap_reference_count(graph));
    require(references == graph->reference_fields.count);
    vec_for_each (root, &graph->roots)
        require(root->object < count);
    vec_for_each (pair, &graph->weak_pairs)
        require(pair->key < count && pair->value < count);
}

static void show_objects(struct snapshot *snapshot, const struct heap_graph *graph)
{
    CLEANUP(object_reader_deinit) struct object_reader reader = {snapshot};
    CLEANUP(arena_deinit) struct arena values = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct value fields;

    for (uint32_t i = 0; i < MIN(heap_object_count(graph), MOST_OBJECTS_SHOWN); i++) {
        struct object object = object_at(&reader, heap_object_address(graph, i));
        arena_reset(&values);
        buffer_clear(&text);
        if (succeeds(read_fields(&reader, object, (struct value_limits){3, 8}, &values, &fields)))
            outline_record(&text, &fields);
        require_harmless(&text, "\n");
    }
}

void fuzz(struct cursor input)
{
    static const struct memory_operations operations = {read_part};
    struct memory memory = {&operations};
    struct dac dac = {answer, keep_dac};
    CLEANUP(snapshot_cleanup) struct snapshot *snapshot = NULL;
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};

    all_parts = input;
    if (!succeeds(snapshot_open_with(&memory, &dac, 0, NULL, &snapshot)) ||
        !succeeds(snapshot_build_graph(snapshot, RELEASE_HEAP, &graph)))
        return;
    require_sound(&graph);
    show_objects(snapshot, &graph);
    succeeds(heap_strings(snapshot, &graph, &(struct table){ignore, ignore_row, ignore}));
}
