#include "analysis/heap/path_tree.h"

#include <stdio.h>

#include "analysis/heap/type_names.h"
#include "support/heap_sketch.h"
#include "support/test.h"

struct subject {
    struct heap_graph graph;
    struct root_set roots;
    struct shortest_paths paths;
    struct path_tree tree;
};

static void analyse(struct subject *subject, const char *pattern)
{
    CLEANUP(free_pointer) bool *is_wanted = NULL;

    sketch_finish(&subject->graph);
    assert_ok(heap_match_objects(&subject->graph, pattern, &is_wanted));
    assert_ok(root_set_init(&subject->roots, &subject->graph, NULL));
    assert_ok(shortest_paths_init(&subject->paths, &subject->roots));
    assert_ok(path_tree_init(&subject->tree, &subject->paths, is_wanted));
}

static void subject_deinit(struct subject *subject)
{
    path_tree_deinit(&subject->tree);
    shortest_paths_deinit(&subject->paths);
    root_set_deinit(&subject->roots);
    heap_graph_deinit(&subject->graph);
}

/* `expected` has a line for each path: "2: static list / List / Item". */
static void assert_paths(struct subject *subject, const char *pattern, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct value path;

    analyse(subject, pattern);
    for (uint32_t step = 0; step < subject->tree.steps.count; step++) {
        if (subject->tree.steps.items[step].count == 0)
            continue;
        assert_ok(path_tree_describe(&subject->tree, step, &arena, &path));
        buffer_printf(&text, "%s%u:", text.size ? "\n" : "", subject->tree.steps.items[step].count);
        for (size_t i = 0; i < path.count; i++)
            buffer_printf(&text, "%s %s", i ? " /" : "", path.items[i].text);
    }
    assert_string_equal(buffer_string(&text), expected);
}

/* Adds an object for each letter, each holding the next, and roots the first. */
static void sketch_chain(struct heap_graph *graph, const char *letters, size_t laps,
                         const char *end)
{
    uint32_t first = heap_object_count(graph);
    size_t period = strlen(letters);

    for (size_t i = 0; i < laps * period; i++) {
        char type[] = {letters[i % period], '\0'};
        sketch_object(graph, type, 8, heap_object_count(graph) + 1);
    }
    sketch_object(graph, end, 8);
    sketch_root(graph, first, ROOT_STATIC, "head");
}

TEST(a_named_static_wins_over_nearer_roots)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_chain(&subject.graph, "AB", 1, "Item");
    sketch_root(&subject.graph, sketch_object(&subject.graph, "System.Object[]", 8, 0, 2),
                ROOT_PINNED_HANDLE, "");
    sketch_root(&subject.graph, 2, ROOT_STACK, "");
    assert_paths(&subject, "Item", "1: static head / A / B / Item");
}

TEST(the_shortest_path_wins_among_statics)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_chain(&subject.graph, "ABC", 1, "Item");
    sketch_root(&subject.graph, 2, ROOT_STATIC, "<Near>k__BackingField");
    assert_paths(&subject, "Item", "1: static Near / C / Item");
}

TEST(what_no_root_reaches_is_shown_as_such)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_object(&subject.graph, "Item", 8);
    sketch_object(&subject.graph, "Lost", 8, 0);
    sketch_root(&subject.graph, 0, ROOT_WEAK_HANDLE, "");
    assert_paths(&subject, "Item", "1: (unreachable) / Lost / Item");
}

TEST(a_list_is_one_step)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_chain(&subject.graph, "N", 200000, "End");
    assert_paths(&subject, "N", "200000: static head / N (×200,000 linked)");
}

TEST(a_list_through_several_types_is_one_step_from_its_first_lap)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_chain(&subject.graph, "ABC", 1000, "End");
    assert_paths(&subject, "C", "1000: static head / A (×1,000 linked, via B, C) / B / C");
}

TEST(a_type_that_merely_comes_again_is_not_folded)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_chain(&subject.graph, "OAOBOEOE", 1, "Item");
    assert_paths(&subject, "Item", "1: static head / O / A / O / B / O / E / O / E / Item");
}

TEST(a_tree_of_mixed_nodes_has_few_paths)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    const uint32_t branches = (1 << 14) - 1;
    uint64_t seed = 1;
    size_t paths = 0;

    for (uint32_t node = 0; node < branches; node++) {
        char type[] = {(char)('A' + random_below(&seed, 4)), '\0'};
        sketch_object(&subject.graph, type, 8, 2 * node + 1, 2 * node + 2);
    }
    for (uint32_t leaf = 0; leaf <= branches; leaf++)
        sketch_object(&subject.graph, "Leaf", 8);
    sketch_root(&subject.graph, 0, ROOT_STATIC, "tree");
    analyse(&subject, "Leaf");
    vec_for_each (step, &subject.tree.steps)
        paths += step->count > 0;
    assert_in_range(paths, 1, 4);
}

TEST(a_path_that_never_repeats_is_cut_short)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct value path;
    char type[16];

    for (uint32_t node = 0; node < 20000; node++) {
        snprintf(type, sizeof(type), "T%u", node);
        sketch_object(&subject.graph, type, 8, node + 1);
    }
    uint32_t end = sketch_object(&subject.graph, "End", 8);
    sketch_root(&subject.graph, 0, ROOT_STACK, "");
    analyse(&subject, "End");
    assert_ok(path_tree_describe(&subject.tree, subject.tree.object_steps[end], &arena, &path));
    assert_in_range(path.count, 3, 70);
    assert_string_equal(path.items[0].text, "stack");
    assert_string_equal(path.items[path.count - 2].text, "…");
    assert_string_equal(path.items[path.count - 1].text, "End");
}

/* Whatever is folded, each object counts once, at a step of its own type under its own root. */
TEST(random_graphs_lose_no_object)
{
    for (uint64_t round = 1; round <= 300; round++) {
        CLEANUP(subject_deinit) struct subject subject = {0};
        uint64_t seed = round;
        uint64_t bytes = 0;
        for (uint32_t object = 0; object < 200; object++) {
            char type[] = {(char)('A' + random_below(&seed, 2 + round % 5)), '\0'};
            sketch_object(&subject.graph, type, 1 + object, (object + random_below(&seed, 4)) % 200,
                          (object + random_below(&seed, 6)) % 200);
        }
        sketch_root(&subject.graph, 0, ROOT_STATIC, "first");
        sketch_root(&subject.graph, 100, ROOT_STACK, "");
        analyse(&subject, "*");
        for (uint32_t object = 0; object < 200; object++) {
            uint32_t step = subject.tree.object_steps[object];
            uint32_t top = object;
            while (shortest_path_holder(&subject.paths, top) != NO_OBJECT)
                top = shortest_path_holder(&subject.paths, top);
            assert_int_equal(subject.tree.steps.items[step].type,
                             heap_object_type(&subject.graph, object));
            assert_int_equal(path_step_root(&subject.tree, step),
                             shortest_path_root(&subject.paths, top));
        }
        vec_for_each (step, &subject.tree.steps)
            bytes += step->bytes;
        assert_int_equal(bytes, subject.graph.bytes);
    }
}

RUN_TESTS(cmocka_unit_test(a_named_static_wins_over_nearer_roots),
          cmocka_unit_test(the_shortest_path_wins_among_statics),
          cmocka_unit_test(what_no_root_reaches_is_shown_as_such),
          cmocka_unit_test(a_list_is_one_step),
          cmocka_unit_test(a_list_through_several_types_is_one_step_from_its_first_lap),
          cmocka_unit_test(a_type_that_merely_comes_again_is_not_folded),
          cmocka_unit_test(a_tree_of_mixed_nodes_has_few_paths),
          cmocka_unit_test(a_path_that_never_repeats_is_cut_short),
          cmocka_unit_test(random_graphs_lose_no_object))
