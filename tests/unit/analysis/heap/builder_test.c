#include "analysis/heap/builder.h"

#include "base/unicode.h"
#include "clr/describe.h"
#include "support/test.h"

enum {
    TYPE_ID = 0x7000,
    MODULE_ID = 0x9000,
    A = 0x10000,
    B = 0x10020,
    C = 0x10040,
    FAR = 0x500000,
};

/* Plays a runtime's part. */
struct runtime {
    struct catalog catalog;
    struct dispatcher dispatcher;
    struct heap_builder *builder;
    struct buffer payload;
    struct event event;
    struct heap_graph graph;
};

static void runtime_init(struct runtime *runtime, uint8_t pointer_size)
{
    runtime->event = (struct event){.tid = 1, .pointer_size = pointer_size};
    assert_ok(catalog_intern_process(&runtime->catalog, 0, 42, &runtime->event.process));
    assert_ok(heap_builder_create(&runtime->dispatcher, &runtime->builder));
}

static void runtime_deinit(struct runtime *runtime)
{
    heap_graph_deinit(&runtime->graph);
    heap_builder_destroy(runtime->builder);
    dispatcher_deinit(&runtime->dispatcher);
    catalog_deinit(&runtime->catalog);
    buffer_deinit(&runtime->payload);
}

#define RUNTIME(name, pointer_size)                                                                \
    CLEANUP(runtime_deinit) struct runtime name = {0};                                             \
    runtime_init(&(name), pointer_size)

/* Appends numbers, each as wide as its character says: a digit, or p for a pointer. */
static void put_numbers(struct runtime *runtime, const char *widths, const uint64_t *numbers)
{
    for (; *widths; widths++)
        buffer_append(&runtime->payload, numbers++,
                      *widths == 'p' ? runtime->event.pointer_size : (size_t)(*widths - '0'));
}
#define put(runtime, widths, ...) put_numbers(runtime, widths, (uint64_t[]){__VA_ARGS__})

static void deliver(struct runtime *runtime)
{
    runtime->event.time += 10;
    runtime->event.payload = (const uint8_t *)runtime->payload.data;
    runtime->event.size = (uint32_t)runtime->payload.size;
    assert_ok(dispatch(&runtime->dispatcher, &runtime->event));
    buffer_clear(&runtime->payload);
}

static void emit(struct runtime *runtime, const char *symbol)
{
    struct event_type type = {.provider = CLR_RUNTIME};

    assert_true(clr_describe_symbol(&type, symbol));
    assert_ok(catalog_add_type(&runtime->catalog, &type, &runtime->event.type));
    deliver(runtime);
}

static void node(struct runtime *runtime, uint32_t index, uint64_t address, uint64_t edges)
{
    put(runtime, "442p888", index, 1, 0, address, 32, TYPE_ID, edges);
    emit(runtime, "GCBulkNode");
}

static void edge(struct runtime *runtime, uint32_t index, uint64_t target)
{
    put(runtime, "442p4", index, 1, 0, target, 0);
    emit(runtime, "GCBulkEdge");
}

static void root(struct runtime *runtime, uint32_t index, uint64_t address, uint8_t kind,
                 uint32_t flags)
{
    put(runtime, "442p14p", index, 1, 0, address, kind, flags, 0);
    emit(runtime, "GCBulkRootEdge");
}

static void gc_end(struct runtime *runtime, uint32_t number, uint32_t depth)
{
    put(runtime, "442", number, depth, 0);
    emit(runtime, "GCEnd_V1");
}

static void lose(struct runtime *runtime, uint64_t count)
{
    put(runtime, "8", count);
    runtime->event.type = &events_lost;
    deliver(runtime);
}

static void name_things(struct runtime *runtime)
{
    put(runtime, "4288441", 1, 0, TYPE_ID, MODULE_ID, 0, 0, 0);
    utf16_from_utf8(&runtime->payload, "Shop.Bag`1[System.Int32]");
    put(runtime, "48", 1, 0x123);
    emit(runtime, "BulkType");
    put(runtime, "8844", MODULE_ID, 0, 0, 0);
    utf16_from_utf8(&runtime->payload, "/app/Shop.dll");
    put(runtime, "22", 0, 0);
    emit(runtime, "ModuleLoad_V1");
}

static const struct heap_graph *finish(struct runtime *runtime)
{
    assert_ok(heap_builder_finish(runtime->builder, &runtime->catalog, &(struct source_info){0},
                                  &runtime->graph));
    return &runtime->graph;
}

/* `expected` has a digit for each reference, and a bar after each object. */
static void assert_references(const struct heap_graph *graph, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer found = {0};

    for (uint32_t i = 0; i < heap_object_count(graph); i++) {
        struct heap_references references = heap_object_references(graph, i);
        for (size_t j = 0; j < references.count; j++)
            buffer_decimal(&found, references.objects[j]);
        buffer_putc(&found, '|');
    }
    assert_string_equal(buffer_string(&found), expected);
}

static void whole_walk(struct runtime *runtime)
{
    put(runtime, "4828884", 1, 0, 0, 0, A, TYPE_ID, 0);
    utf16_from_utf8(&runtime->payload, "sessions");
    emit(runtime, "GCBulkRootStaticVar");
    root(runtime, 0, B, 2, 1);
    root(runtime, 1, C, 2, 2);
    root(runtime, 2, 0, 0, 0);
    edge(runtime, 0, FAR);
    node(runtime, 0, A, 2);
    node(runtime, 1, B, 1);
    node(runtime, 2, C, 1);
    node(runtime, 3, FAR, 0);
    edge(runtime, 1, A);
    edge(runtime, 2, C + 8); /* no object */
    edge(runtime, 3, B);
    put(runtime, "442ppp", 0, 1, 0, B, C, 0);
    emit(runtime, "GCBulkRootConditionalWeakTableElementEdge");
    put(runtime, "1p882", GENERATION_1, A, 0x100, 0x1000, 0);
    emit(runtime, "GCGenerationRange");
    gc_end(runtime, 7, 2);
}

TEST(a_whole_walk_gives_the_graph_at_either_pointer_size)
{
    for (uint8_t pointer_size = 4; pointer_size <= 8; pointer_size += 4) {
        RUNTIME(runtime, pointer_size);
        whole_walk(&runtime);
        assert_true(heap_builder_progress(runtime.builder).has_ended);
        if (pointer_size == 8)
            assert_ok(heap_builder_work_ahead(runtime.builder));
        name_things(&runtime);

        const struct heap_graph *graph = finish(&runtime);
        assert_null(graph->why_incomplete);
        assert_references(graph, "30|2|1||");
        assert_true(heap_is_weak_pair(graph, 1, 2));
        assert_int_equal(graph->bytes, 4 * 32);
        assert_string_equal(heap_type_name(graph, heap_object_type(graph, 0)),
                            "Shop.Bag<System.Int32>");
        assert_string_equal(heap_object_module(graph, 0), "/app/Shop.dll");
        assert_int_equal(graph->roots.count, 3);
        assert_string_equal(graph->roots.items[0].name, "sessions");
        assert_int_equal(graph->roots.items[1].kind, ROOT_PINNED_HANDLE);
        assert_int_equal(graph->roots.items[2].kind, ROOT_WEAK_HANDLE);
        assert_int_equal(heap_object_generation(graph, 2), GENERATION_1);
        assert_int_equal(heap_object_generation(graph, 3), GENERATION_FROZEN);
        assert_int_equal(graph->origin.gc_number, 7);
        assert_int_equal(graph->origin.pid, 42);
    }
}

TEST(it_follows_the_first_full_gc_and_keeps_the_names_of_earlier_walks)
{
    RUNTIME(runtime, 8);
    name_things(&runtime);
    node(&runtime, 0, FAR, 0);
    gc_end(&runtime, 6, 0);
    assert_false(heap_builder_progress(runtime.builder).has_ended);
    whole_walk(&runtime);
    node(&runtime, 0, C, 0);
    gc_end(&runtime, 8, 2);
    assert_int_equal(heap_builder_progress(runtime.builder).walks, 3);

    const struct heap_graph *graph = finish(&runtime);
    assert_int_equal(graph->origin.gc_number, 7);
    assert_references(graph, "30|2|1||");
    assert_string_equal(heap_object_module(graph, 0), "/app/Shop.dll");
}

TEST(other_threads_and_their_order_do_not_disturb_a_walk)
{
    RUNTIME(runtime, 8);
    runtime.event.time = 1000;
    node(&runtime, 0, A, 1);

    runtime.event.tid = 2;
    runtime.event.time = 5000;
    node(&runtime, 0, C, 0);
    gc_end(&runtime, 8, 0);
    lose(&runtime, 9);
    runtime.event.time = 500;
    put(&runtime, "442", 1, 0, 0);
    emit(&runtime, "GCSuspendEEBegin_V1");
    runtime.event.time = 2500;
    put(&runtime, "2", 0);
    emit(&runtime, "GCRestartEEEnd_V1");

    runtime.event.tid = 1;
    runtime.event.time = 1100;
    edge(&runtime, 0, A);
    gc_end(&runtime, 7, 2);

    const struct heap_graph *graph = finish(&runtime);
    assert_null(graph->why_incomplete);
    assert_references(graph, "0|");
    assert_int_equal(graph->origin.pause, 2000);
}

TEST(after_lost_objects_no_reference_is_attached)
{
    RUNTIME(runtime, 8);
    node(&runtime, 0, A, 1);
    node(&runtime, 2, C, 1);
    edge(&runtime, 0, C);
    edge(&runtime, 1, A);
    edge(&runtime, 2, C);
    gc_end(&runtime, 7, 2);
    assert_string_equal(finish(&runtime)->why_incomplete, "parts of the heap walk are missing");
    assert_references(&runtime.graph, "1||");
}

TEST(after_lost_references_no_reference_is_attached)
{
    RUNTIME(runtime, 8);
    node(&runtime, 0, A, 2);
    node(&runtime, 1, B, 1);
    edge(&runtime, 0, B);
    lose(&runtime, 1);
    edge(&runtime, 2, A);
    gc_end(&runtime, 7, 2);
    assert_string_equal(finish(&runtime)->why_incomplete, "1 event of the heap walk was lost");
    assert_references(&runtime.graph, "1||");
}

TEST(a_lost_tail_shows_only_as_a_loss)
{
    RUNTIME(runtime, 8);
    node(&runtime, 0, A, 0);
    lose(&runtime, 1200);
    gc_end(&runtime, 7, 2);
    assert_string_equal(finish(&runtime)->why_incomplete,
                        "1,200 events of the heap walk were lost");
    assert_string_equal(heap_type_name(&runtime.graph, 0), "Type(0x7000)");
}

TEST(a_walk_without_an_end_is_not_mixed_with_the_next)
{
    RUNTIME(runtime, 8);
    node(&runtime, 0, A, 0);
    node(&runtime, 0, B, 0);
    assert_string_equal(finish(&runtime)->why_incomplete, "the end of the heap walk is missing");
    assert_int_equal(heap_object_count(&runtime.graph), 1);
}

TEST(a_count_beyond_the_payload_is_damage)
{
    RUNTIME(runtime, 8);
    node(&runtime, 0, A, 0);
    put(&runtime, "442p888", 1, UINT32_MAX, 0, B, 32, TYPE_ID, 0);
    emit(&runtime, "GCBulkNode");
    gc_end(&runtime, 7, 2);
    assert_string_equal(finish(&runtime)->why_incomplete, "events of the heap walk are damaged");
}

TEST(no_walk_is_an_error)
{
    RUNTIME(runtime, 8);
    gc_end(&runtime, 7, 2);
    assert_fails(heap_builder_finish(runtime.builder, &runtime.catalog, &(struct source_info){0},
                                     &runtime.graph),
                 "no heap walk");
}

RUN_TESTS(cmocka_unit_test(a_whole_walk_gives_the_graph_at_either_pointer_size),
          cmocka_unit_test(it_follows_the_first_full_gc_and_keeps_the_names_of_earlier_walks),
          cmocka_unit_test(other_threads_and_their_order_do_not_disturb_a_walk),
          cmocka_unit_test(after_lost_objects_no_reference_is_attached),
          cmocka_unit_test(after_lost_references_no_reference_is_attached),
          cmocka_unit_test(a_lost_tail_shows_only_as_a_loss),
          cmocka_unit_test(a_walk_without_an_end_is_not_mixed_with_the_next),
          cmocka_unit_test(a_count_beyond_the_payload_is_damage),
          cmocka_unit_test(no_walk_is_an_error))
