#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "formats/gcdump/format.h"
#include "formats/gcdump/gcdump.h"
#include "formats/gcdump/type_names.h"
#include "support/heap_sketch.h"
#include "support/test.h"

static void sketch_everything(struct heap_graph *graph)
{
    sketch_object(graph, "Shop.Größe<😀>", 24, 1, 1, 0, 5);
    sketch_object(graph, "System.Byte[]", 30);
    sketch_object(graph, "System.Byte[]", 5000);
    sketch_object(graph, "System.Byte[]", 40);
    sketch_object(graph, "System.Int64[]", 5 * GB);
    sketch_object(graph, "System.Int64[]", INT32_MAX, 4);
    sketch_object(graph, "A+B<,>", 24);
    for (enum heap_root_kind kind = 0; kind < ROOT_KIND_COUNT; kind++)
        sketch_root(graph, kind % 7, kind, "");
    sketch_root(graph, 1, ROOT_STATIC, "sessions");
    sketch_root(graph, 2, ROOT_STATIC, "sessions");
    sketch_root(graph, 2, ROOT_STATIC, "System.Byte[].name");
    sketch_root(graph, 3, ROOT_THREAD_STATIC, "t_buffer");
    sketch_weak_pair(graph, 0, 6);
    for (size_t i = 0; i < graph->references.count; i++) {
        uint32_t field;
        assert_ok(
            heap_intern_field(graph, (const char *[]){"größe", "", "pair.key"}[i % 3], &field));
        assert_ok(packed_push(&graph->reference_fields, field));
    }
    for (enum heap_generation generation = 0; generation < GENERATION_UNKNOWN; generation++) {
        uint64_t start = UINT64_C(0x1000) * (generation + 1);
        assert_ok(vec_push(&graph->ranges, (struct heap_range){start, start + 64, generation}));
    }
    assert_ok(heap_mark_incomplete(graph, "3 events were lost"));
    graph->origin = (struct heap_origin){.process_name = "Shop",
                                         .pid = 42,
                                         .gc_number = 7,
                                         .time_utc = 1700000000 * SECOND,
                                         .pause = 5 * MILLISECOND,
                                         .resident_bytes = 9 * GB,
                                         .lost_events = 3};
    sketch_finish(graph);
}

static void write_dump(const struct heap_graph *graph, struct buffer *bytes)
{
    CLEANUP(outfile_deinit) struct outfile file = {0};
    char path[4096];

    snprintf(path, sizeof(path), "%s/clrlens-%d.gcdump", temporary_directory(), getpid());
    assert_ok(outfile_init(&file, path));
    assert_ok(gcdump_write(graph, NULL, &file));
    assert_ok(outfile_publish(&file));
    assert_ok(read_file(path, GB, bytes));
    unlink(path);
}

static struct error *read_dump(const void *bytes, size_t size, struct heap_graph *graph)
{
    CLEANUP(input_deinit) struct input input = {0};

    assert_ok(stream_from_memory(bytes, size, &input.stream));
    return gcdump_read(&input, NULL, graph);
}

static void assert_same_object(const struct heap_graph *a, const struct heap_graph *b, uint32_t i)
{
    struct heap_references of_a = heap_object_references(a, i);
    struct heap_references of_b = heap_object_references(b, i);

    assert_string_equal(heap_type_name(a, heap_object_type(a, i)),
                        heap_type_name(b, heap_object_type(b, i)));
    assert_string_equal(heap_object_module(a, i), heap_object_module(b, i));
    assert_int_equal(heap_object_size(a, i), heap_object_size(b, i));
    assert_int_equal(heap_object_address(a, i), heap_object_address(b, i));
    assert_int_equal(heap_object_generation(a, i), heap_object_generation(b, i));
    assert_int_equal(of_a.count, of_b.count);
    assert_memory_equal(of_a.objects, of_b.objects, of_a.count * sizeof(*of_a.objects));
    for (size_t at = 0; at < of_a.count; at++)
        assert_string_equal(heap_field_name(a, heap_reference_field(a, &of_a.objects[at])),
                            heap_field_name(b, heap_reference_field(b, &of_b.objects[at])));
}

static void round_trip(const struct heap_graph *graph, struct heap_graph *copy)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    write_dump(graph, &bytes);
    assert_true(gcdump_probe(cursor_over(bytes.data, bytes.size)));
    assert_ok(read_dump(bytes.data, bytes.size, copy));
    assert_int_equal(copy->bytes, graph->bytes);
    assert_int_equal(heap_object_count(copy), heap_object_count(graph));
    for (uint32_t i = 0; i < heap_object_count(graph); i++)
        assert_same_object(graph, copy, i);
    assert_int_equal(copy->roots.count, graph->roots.count);
    for (size_t i = 0; i < graph->roots.count; i++) {
        assert_int_equal(copy->roots.items[i].object, graph->roots.items[i].object);
        assert_int_equal(copy->roots.items[i].kind, graph->roots.items[i].kind);
        assert_string_equal(copy->roots.items[i].name, graph->roots.items[i].name);
    }
    assert_int_equal(gcdump_totals(copy).objects, gcdump_totals(graph).objects);
    assert_int_equal(gcdump_totals(copy).references, gcdump_totals(graph).references);
}

TEST(everything_survives)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(heap_graph_deinit) struct heap_graph copy = {0};

    sketch_everything(&graph);
    round_trip(&graph, &copy);
    assert_true(heap_is_weak_pair(&copy, 0, 6));
    assert_string_equal(heap_field_name(&copy, heap_field_between(&copy, 0, 0)), "pair.key");
    assert_int_equal(heap_object_generation(&copy, 5), GENERATION_FROZEN);
    assert_string_equal(copy.why_incomplete, "3 events were lost");
    assert_string_equal(copy.origin.process_name, "Shop");
    assert_int_equal(copy.origin.pid, 42);
    assert_int_equal(copy.origin.gc_number, 7);
    assert_int_equal(copy.origin.time_utc, graph.origin.time_utc);
    assert_int_equal(copy.origin.pause, 5 * MILLISECOND);
    assert_int_equal(copy.origin.resident_bytes, 9 * GB);
    assert_int_equal(copy.origin.lost_events, 3);
}

TEST(random_graphs_survive)
{
    static const uint32_t counts[] = {0, 1, 64, 30000};
    static uint32_t references[10000];
    uint64_t seed = 3;

    for (size_t round = 0; round < ARRAY_SIZE(counts); round++) {
        CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
        CLEANUP(heap_graph_deinit) struct heap_graph copy = {0};

        for (uint32_t i = 0; i < counts[round]; i++) {
            size_t count = i == 9 ? ARRAY_SIZE(references) : random_below(&seed, 4);
            for (size_t j = 0; j < count; j++)
                references[j] = (uint32_t)random_below(&seed, counts[round]);
            sketch_object_with(&graph, human_count(random_below(&seed, 100)).text,
                               1 + random_below(&seed, 20000), references, count);
            if (random_below(&seed, 20) == 0)
                sketch_root(&graph, i, ROOT_STATIC, human_count(random_below(&seed, 100)).text);
        }
        sketch_finish(&graph);
        round_trip(&graph, &copy);
        assert_null(copy.why_incomplete);
    }
}

TEST(every_cut_is_refused)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    sketch_everything(&graph);
    write_dump(&graph, &bytes);
    for (size_t size = 0; size < bytes.size; size++) {
        CLEANUP(heap_graph_deinit) struct heap_graph copy = {0};
        assert_fails(read_dump(bytes.data, size, &copy), "cut short");
    }
}

static void assert_sound(const struct heap_graph *graph)
{
    uint32_t count = heap_object_count(graph);

    for (uint32_t i = 0; i < count; i++) {
        struct heap_references references = heap_object_references(graph, i);
        assert_true(heap_object_type(graph, i) < heap_type_count(graph));
        for (size_t j = 0; j < references.count; j++)
            assert_true(references.objects[j] < count);
    }
    vec_for_each (root, &graph->roots)
        assert_true(root->object < count);
    vec_for_each (pair, &graph->weak_pairs)
        assert_true(pair->key < count && pair->value < count);
}

TEST(damage_gives_an_error_or_a_sound_graph)
{
    static const uint8_t flips[] = {0x01, 0x06, 0x40, 0x80, 0xff};
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    sketch_everything(&graph);
    write_dump(&graph, &bytes);
    for (size_t i = 0; i < bytes.size * sizeof(flips); i++) {
        CLEANUP(heap_graph_deinit) struct heap_graph copy = {0};
        uint8_t *byte = (uint8_t *)&bytes.data[i / sizeof(flips)];

        *byte ^= flips[i % sizeof(flips)];
        CLEANUP(error_cleanup) struct error *error = read_dump(bytes.data, bytes.size, &copy);
        *byte ^= flips[i % sizeof(flips)];
        if (!error)
            assert_sound(&copy);
    }
}

TEST(numbers_take_as_few_bytes_as_they_can)
{
    static const struct {
        int32_t number;
        size_t size;
    } cases[] = {{0, 1},    {63, 1},      {-64, 1},        {64, 2},        {-65, 2},
                 {8192, 3}, {1 << 27, 5}, {-(1 << 27), 4}, {INT32_MAX, 5}, {INT32_MIN, 5}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        uint8_t bytes[MAX_NUMBER_SIZE];
        assert_int_equal(number_put(bytes, cases[i].number) - bytes, cases[i].size);

        struct cursor cursor = cursor_over(bytes, cases[i].size);
        assert_int_equal(cursor_number(&cursor), cases[i].number);
        assert_false(cursor.overrun);
    }
}

TEST(the_peers_type_names_read_as_in_csharp)
{
    static const char *const cases[][2] = {
        {"System.Byte[] (Bytes > 100K)", "System.Byte[]"},
        {"A.Map+Entry<K,V[]>[]", "A.Map.Entry<K, V[]>[]"},
        {"System.Int32<,,>", "System.Int32[,,]"},
        {"[]c__DisplayClass1_0", "<>c__DisplayClass1_0"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer name = {0};
        append_peer_type_name(&name, cases[i][0], length_without_bucket(cases[i][0]));
        assert_string_equal(buffer_string(&name), cases[i][1]);
    }
}

RUN_TESTS(cmocka_unit_test(everything_survives), cmocka_unit_test(random_graphs_survive),
          cmocka_unit_test(every_cut_is_refused),
          cmocka_unit_test(damage_gives_an_error_or_a_sound_graph),
          cmocka_unit_test(numbers_take_as_few_bytes_as_they_can),
          cmocka_unit_test(the_peers_type_names_read_as_in_csharp))
