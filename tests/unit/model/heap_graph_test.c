#include "model/heap_assembly.h"
#include "model/heap_index.h"
#include "support/heap_sketch.h"
#include "support/test.h"

enum {
    OBJECTS = 20000
};

static void add_at(struct heap_graph *graph, uint64_t address)
{
    assert_ok(heap_add_object(graph, address, 0, 0));
}

TEST(every_address_is_kept_and_found_in_whatever_order)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(heap_index_deinit) struct heap_index index = {0};
    static uint64_t addresses[OBJECTS] = {0x1000, 0, UINT64_MAX, 0x1004, 0x800};
    uint64_t address = 0x7f0000000000;
    uint64_t seed = 2;

    sketch_object(&graph, "Thing", 24);
    for (size_t i = 5; i < OBJECTS; i++) {
        address += 24 + 8 * random_below(&seed, random_below(&seed, 50) ? 8 : 20000);
        addresses[i] = address;
        if (random_below(&seed, 500) == 0) {
            size_t other = 5 + random_below(&seed, i - 4);
            addresses[i] = addresses[other];
            addresses[other] = address;
        }
    }
    for (size_t i = 1; i < OBJECTS; i++)
        add_at(&graph, addresses[i]);
    assert_ok(heap_index_init(&index, &graph));
    for (uint32_t i = 0; i < OBJECTS; i++) {
        assert_int_equal(heap_object_address(&graph, i), addresses[i]);
        assert_int_equal(heap_index_find(&index, addresses[i]), i);
        assert_int_equal(heap_index_find(&index, addresses[i] + 8), NO_OBJECT);
    }
    assert_int_equal(heap_find_object(&graph, addresses[77]), 77);
    assert_int_equal(heap_find_object(&graph, addresses[77] + 8), NO_OBJECT);
}

TEST(weak_values_join_the_references_of_their_keys)
{
    enum {
        COUNT = 100
    };
    for (uint64_t seed = 1; seed < 50; seed++) {
        CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
        uint32_t counts[COUNT];
        uint32_t extra[COUNT];
        uint64_t random = seed;

        for (uint32_t i = 0; i < COUNT; i++) {
            counts[i] = (uint32_t)random_below(&random, 4);
            extra[i] = random_below(&random, 2) ? 0 : (uint32_t)random_below(&random, seed % 7 + 1);
            sketch_object_with(&graph, "Thing", 24, (uint32_t[]){i, i, i}, counts[i]);
            for (uint32_t value = extra[i]; value-- > 0;)
                sketch_weak_pair(&graph, i, value);
        }
        sketch_finish(&graph);
        for (uint32_t i = 0; i < COUNT; i++) {
            struct heap_references references = heap_object_references(&graph, i);
            assert_int_equal(references.count, counts[i] + extra[i]);
            for (uint32_t j = 0; j < references.count; j++)
                assert_int_equal(references.objects[j], j < counts[i] ? i : j - counts[i]);
            assert_int_equal(heap_is_weak_pair(&graph, i, 0), extra[i] > 0);
        }
    }
}

TEST(objects_are_limited)
{
    struct heap_graph graph = {.object_shapes.count = MAX_HEAP_OBJECTS};

    assert_fails(heap_add_object(&graph, 0, 0, 0), "past the limit of 2,100,000,000 objects");
}

RUN_TESTS(cmocka_unit_test(objects_are_limited),
          cmocka_unit_test(every_address_is_kept_and_found_in_whatever_order),
          cmocka_unit_test(weak_values_join_the_references_of_their_keys))
