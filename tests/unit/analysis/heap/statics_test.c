#include "analysis/heap/generic_statics.h"
#include "analysis/heap/static_owners.h"
#include "support/heap_sketch.h"
#include "support/test.h"

#define LIST "System.Collections.Generic.List"

static const struct generic_static fields[] = {
    {0, true, "App.Registry<!0>.all", LIST "<!0>"},
    {0, false, "Lib.Cache<!0>.spare", LIST "<!0>"},
    {0, true, "App.Index<!0, !1>.byKey", "System.Collections.Generic.IDictionary<!1, !0[]>"},
    {0, true, "App.Log<!0>.lines", "System.Text.StringBuilder"},
    {0, true, "App.Singleton<!0>.instance", "!0"},
    {0, false, "Lib.Pair<!0>.same", "System.Tuple<!0, !0>"},
    {0, false, "Lib.One<!0>.later", "System.Lazy<!0>"},
    {0, false, "Lib.Two<!0>.later", "System.Lazy<!0>"},
    {1, true, "App.Elsewhere<!0>.queue", "System.Collections.Generic.Queue<!0>"},
};

static void assert_named(const char *type, const char *expected)
{
    CLEANUP(heap_graph_deinit) struct heap_graph graph = {0};
    CLEANUP(type_table_deinit) struct type_table table = {0};

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        assert_ok(type_table_add_generic(&table, fields[i]));
    sketch_root(&graph,
                sketch_object(&graph, "System.Object[]", 32, sketch_object(&graph, type, 32)),
                ROOT_PINNED_HANDLE, "");
    sketch_finish(&graph);
    assert_ok(name_generic_statics(&graph, &table, 0));
    assert_string_equal(graph.roots.items[0].name, expected);
}

TEST(a_static_of_a_generic_class_is_known_by_its_type)
{
    assert_named(LIST "<App.Map<A, B[,]>>", "App.Registry<App.Map<A, B[,]>>.all");
    assert_named("System.Collections.Generic.Dictionary<K, V[][]>", "App.Index<V[], K>.byKey");
    assert_named("System.Text.StringBuilder", "App.Log<?>.lines");
    assert_named("System.Tuple<A, A>", "Lib.Pair<A>.same");
}

TEST(one_in_doubt_stays_unnamed)
{
    assert_named("System.Tuple<A, B>", "");
    assert_named("System.Lazy<A>", "");
    assert_named("App.Manager", "");
    assert_named("System.Collections.Generic.Queue<A>", "");
    assert_named(LIST "<", "");
}

/* The runtime reports `first`, `Instance` and `last`. Classes at rows 5, 20 and 40 have the second.
 */
static const char *settle(uint32_t last_row)
{
    CLEANUP(type_table_deinit) struct type_table table = {0};
    CLEANUP(static_candidates_deinit) struct static_candidates candidates = {0};
    const struct declared_static declared[] = {
        {"App.A", "", 1, 10}, {"App.Early", "", 1, 5},    {"App.B", "", 1, 20},
        {"App.C", "", 1, 40}, {"App.Z", "", 1, last_row},
    };
    static const size_t names[] = {0, 1, 1, 1, 2};

    for (uint32_t name = 0; name < 3; name++) {
        assert_ok(vec_push(&table.statics, (struct reported_static){0}));
        assert_ok(vec_push(&table.slots, (struct static_slot){name}));
    }
    for (size_t i = 0; i < ARRAY_SIZE(declared); i++)
        assert_ok(static_candidates_add(&candidates, names[i], declared[i]));
    assert_ok(settle_static_owners(&table, 0, &candidates));
    assert_string_equal(table.statics.items[2].owner, "App.Z");
    return table.slots.items[1].owner;
}

TEST(a_shared_name_is_settled_by_its_neighbours)
{
    assert_string_equal(settle(30), "App.B");
    assert_null(settle(50));
}

RUN_TESTS(cmocka_unit_test(a_static_of_a_generic_class_is_known_by_its_type),
          cmocka_unit_test(one_in_doubt_stays_unnamed),
          cmocka_unit_test(a_shared_name_is_settled_by_its_neighbours))
