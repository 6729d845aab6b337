#include "analysis/heap/suspects.h"

#include <stdio.h>

#include "support/heap_sketch.h"
#include "support/test.h"

enum {
    ITEMS = 100
};

#define LIST "System.Collections.Generic.List<App.Item>"

struct subject {
    struct heap_graph graph;
    struct root_set roots;
    struct suspects suspects;
    struct buffer summary;
};

static void subject_deinit(struct subject *subject)
{
    buffer_deinit(&subject->summary);
    suspects_deinit(&subject->suspects);
    root_set_deinit(&subject->roots);
    heap_graph_deinit(&subject->graph);
}

static const struct suspect *analyse(struct subject *subject, size_t expected_count)
{
    sketch_finish(&subject->graph);
    assert_ok(root_set_init(&subject->roots, &subject->graph));
    assert_ok(suspects_init(&subject->suspects, &subject->roots));
    assert_int_equal(subject->suspects.found.count, expected_count);
    if (expected_count > 0)
        suspect_append_summary(subject->suspects.found.items, &subject->summary);
    return subject->suspects.found.items;
}

/* Adds the items, then their array, then the list, which it returns. */
static uint32_t sketch_list(struct heap_graph *graph)
{
    uint32_t items[ITEMS];

    for (size_t i = 0; i < ITEMS; i++)
        items[i] = sketch_object(graph, "App.Item", 1000);
    return sketch_object(graph, LIST, 32,
                         sketch_object_with(graph, "App.Item[]", 800, items, ITEMS));
}

TEST(a_collection_is_named_with_the_object_that_owns_it)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t list = sketch_list(&subject.graph);

    sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Store", 24, list), ROOT_STATIC,
                "instance");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_COLLECTION);
    assert_int_equal(suspect->object, list);
    assert_int_equal(suspect->retained_bytes, 100832);
    assert_string_equal(buffer_string(&subject.summary),
                        "100 Item objects are kept alive by one List<Item> in Store, under the "
                        "static field 'instance'.");
}

TEST(a_singleton_is_found_among_the_many_entries_of_its_container)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;
    uint32_t list = sketch_list(graph);
    uint32_t singleton = sketch_object(graph, "App.Store", 24, list);
    uint32_t sites[ITEMS];

    for (size_t i = 0; i < ITEMS; i++)
        sites[i] = sketch_object_with(graph, "Container.CallSite", 24, &singleton, i == 0);
    uint32_t container = sketch_object_with(graph, "Container.CallSite[]", 800, sites, ITEMS);
    sketch_root(graph, container, ROOT_STATIC, "services");
    sketch_root(graph, sketch_object(graph, "App.Controller", 24, singleton), ROOT_STACK, "");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->object, list);
    assert_int_equal(suspect->retained_bytes, 100832);
    assert_string_equal(suspect->owner, "App.Store");
}

TEST(no_byte_is_counted_for_two)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t buffer = sketch_object(&subject.graph, "System.Byte[]", 50000);
    uint32_t list = sketch_list(&subject.graph);

    sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Store", 24, list, buffer),
                ROOT_STATIC, "instance");
    const struct suspect *suspects = analyse(&subject, 2);
    assert_int_equal(suspects[0].retained_bytes, 100832);
    assert_int_equal(suspects[1].retained_bytes, 50024);
    assert_int_equal(suspects[1].kind, SUSPECT_LARGE_OBJECT);
}

TEST(a_reference_back_from_the_accumulation_is_no_second_holder)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    for (uint32_t node = 0; node < ITEMS; node++)
        sketch_object(&subject.graph, "App.Link", 32, (node + 1) % ITEMS,
                      (node + ITEMS - 1) % ITEMS);
    sketch_root(&subject.graph, 0, ROOT_STATIC, "ring");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_CHAIN);
    assert_int_equal(suspect->other_path.count, 0);
}

/* A buffer in the static field 'buffer', as the runtime reports it. */
static uint32_t sketch_static_buffer(struct heap_graph *graph)
{
    uint32_t buffer = sketch_object(graph, "System.Byte[]", 50000);

    sketch_root(graph, buffer, ROOT_STATIC, "buffer");
    sketch_root(graph, sketch_object(graph, "System.Object[]", 32, buffer), ROOT_STRONG_HANDLE, "");
    return buffer;
}

TEST(the_array_of_static_fields_is_no_second_holder)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_static_buffer(&subject.graph);
    assert_int_equal(analyse(&subject, 1)->other_path.count, 0);
}

TEST(another_root_is_a_second_holder)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_root(&subject.graph, sketch_static_buffer(&subject.graph), ROOT_STATIC, "spare");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_string_equal(suspect->path.items[0].text, "static buffer");
    assert_int_equal(suspect->other_path.count, 1);
    assert_string_equal(suspect->other_path.items[0].text, "static spare");
}

TEST(a_large_array_is_not_named_after_its_few_elements)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t item = sketch_object(&subject.graph, "App.Item", 24);

    sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Item[]", 50000, item),
                ROOT_STATIC, "slots");
    analyse(&subject, 1);
    assert_string_equal(buffer_string(&subject.summary),
                        "One Item[] is kept alive by the static field 'slots'.");
}

TEST(many_handles_are_one_suspect)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    for (size_t i = 0; i < ITEMS; i++)
        sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Item", 8),
                    ROOT_STRONG_HANDLE, "");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_HANDLES);
    assert_int_equal(suspect->retained_bytes, 8 * ITEMS);
}

TEST(what_no_root_reaches_is_not_called_a_leak)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_list(&subject.graph);
    assert_int_equal(analyse(&subject, 1)->kind, SUSPECT_UNREACHABLE);
    assert_string_equal(buffer_string(&subject.summary),
                        "100 Item objects are in the dump, but no root leads there.");
}

TEST(an_even_heap_has_no_suspect)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    char name[16];

    for (unsigned i = 0; i < ITEMS; i++) {
        snprintf(name, sizeof(name), "field%u", i);
        sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Item", 8), ROOT_STATIC,
                    name);
    }
    analyse(&subject, 0);
}

RUN_TESTS(cmocka_unit_test(a_collection_is_named_with_the_object_that_owns_it),
          cmocka_unit_test(a_singleton_is_found_among_the_many_entries_of_its_container),
          cmocka_unit_test(no_byte_is_counted_for_two),
          cmocka_unit_test(a_reference_back_from_the_accumulation_is_no_second_holder),
          cmocka_unit_test(the_array_of_static_fields_is_no_second_holder),
          cmocka_unit_test(another_root_is_a_second_holder),
          cmocka_unit_test(a_large_array_is_not_named_after_its_few_elements),
          cmocka_unit_test(many_handles_are_one_suspect),
          cmocka_unit_test(what_no_root_reaches_is_not_called_a_leak),
          cmocka_unit_test(an_even_heap_has_no_suspect))
