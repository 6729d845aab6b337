#include "analysis/heap/field_paths.h"

#include <stdio.h>

#include "analysis/heap/type_names.h"
#include "support/heap_sketch.h"
#include "support/test.h"

/* Object 0 is the root, and no field has a name. */
static void assert_path(struct heap_graph *graph, uint32_t object, const char *ending)
{
    CLEANUP(root_set_deinit) struct root_set roots = {0};
    CLEANUP(shortest_paths_deinit) struct shortest_paths shortest = {0};
    CLEANUP(field_paths_deinit) struct field_paths paths = {0};
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct value path;

    sketch_root(graph, 0, ROOT_STATIC, "App.all");
    sketch_finish(graph);
    assert_ok(root_set_init(&roots, graph, NULL));
    assert_ok(shortest_paths_init(&shortest, &roots));
    assert_ok(field_paths_init(&paths, &shortest, &object, 1));
    assert_ok(field_path_describe(&paths, object, &arena, &path));
    for (size_t i = 0; i < path.count; i++)
        buffer_printf(&text, "/%s", value_as_text(&path.items[i]));
    assert_true(text.size >= strlen(ending));
    assert_string_equal(buffer_string(&text) + text.size - strlen(ending), ending);
    heap_graph_deinit(graph);
}

TEST(a_long_list_is_one_step)
{
    struct heap_graph graph = {0};

    for (uint32_t i = 0; i < 10000; i++)
        sketch_object(&graph, i % 2 ? "App.Edge" : "App.Node", 24, i + 1);
    assert_path(&graph, sketch_object(&graph, "App.Item", 24),
                "/static App.all/Node (linked)/Edge/Item");
}

TEST(a_path_through_many_types_has_a_gap)
{
    struct heap_graph graph = {0};
    char type[16];

    for (uint32_t i = 0; i < 100; i++) {
        snprintf(type, sizeof(type), "T%u", i);
        sketch_object(&graph, type, 24, i + 1);
    }
    assert_path(&graph, sketch_object(&graph, "Item", 24), "/T38/T39/…/T99/Item");
}

TEST(a_weak_table_is_named)
{
    struct heap_graph graph = {0};

    sketch_object(&graph, "Key", 24, 1);
    sketch_weak_pair(&graph, 0, sketch_object(&graph, "Value", 24));
    assert_path(&graph, 1, "/static App.all/Key (ConditionalWeakTable)/Value");
}

TEST(short_names_keep_what_the_compiler_wrote)
{
    static const char *const cases[][2] = {
        {"System.Collections.Generic.Dictionary<System.String, A.B<C.D>>.Entry[]", "Entry[]"},
        {"System.Collections.Generic.List<App.Item>[,]", "List[,]"},
        {"App.Program.<>c__DisplayClass1_0", "<>c__DisplayClass1_0"},
        {"App.Job.<System.IAsyncDisposable.DisposeAsync>d__3<System.Int32>",
         "<System.IAsyncDisposable.DisposeAsync>d__3"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(buffer_deinit) struct buffer name = {0};
        type_append_bare_name(&name, cases[i][0]);
        assert_string_equal(buffer_string(&name), cases[i][1]);
    }
}

RUN_TESTS(cmocka_unit_test(a_long_list_is_one_step),
          cmocka_unit_test(a_path_through_many_types_has_a_gap),
          cmocka_unit_test(a_weak_table_is_named),
          cmocka_unit_test(short_names_keep_what_the_compiler_wrote))
