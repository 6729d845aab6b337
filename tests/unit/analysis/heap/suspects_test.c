#include "analysis/heap/suspects.h"

#include <stdio.h>

#include "analysis/heap/holders.h"
#include "support/heap_sketch.h"
#include "support/test.h"

enum {
    ITEMS = 100,
    ITEM = 100000, /* bytes */
    BUFFER = 5000000,
    LIST_BYTES = ITEMS * ITEM + 832,
};

#define CALL_SITE "Microsoft.Extensions.DependencyInjection.ServiceLookup.ConstructorCallSite"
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
    assert_ok(root_set_init(&subject->roots, &subject->graph, NULL));
    assert_ok(suspects_init(&subject->suspects, &subject->roots, PATH_SHORT));
    assert_int_equal(subject->suspects.found.count, expected_count);
    if (expected_count > 0)
        suspect_append_summary(subject->suspects.found.items, &subject->summary);
    return subject->suspects.found.items;
}

static void assert_owner_path(const struct suspect *suspect, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    const struct value *steps = &suspect->owner_path.steps;

    for (size_t i = 0; i < steps->count; i++)
        buffer_printf(&text, "%s%s", i > 0 ? " / " : "", steps->items[i].text);
    assert_string_equal(buffer_string(&text), expected);
}

/* Adds the items, then their array, then the list, which it returns. */
static uint32_t sketch_list(struct heap_graph *graph)
{
    uint32_t items[ITEMS];

    for (size_t i = 0; i < ITEMS; i++)
        items[i] = sketch_object(graph, "App.Item", ITEM);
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
    assert_int_equal(suspect->retained_bytes, LIST_BYTES);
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
    assert_int_equal(suspect->retained_bytes, LIST_BYTES);
    assert_string_equal(suspect->owner.type, "App.Store");
}

TEST(no_byte_is_counted_for_two)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t buffer = sketch_object(&subject.graph, "System.Byte[]", BUFFER);
    uint32_t list = sketch_list(&subject.graph);

    sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Store", 24, list, buffer),
                ROOT_STATIC, "instance");
    const struct suspect *suspects = analyse(&subject, 2);
    assert_int_equal(suspects[0].retained_bytes, LIST_BYTES);
    assert_int_equal(suspects[1].retained_bytes, BUFFER);
    assert_int_equal(suspects[1].kind, SUSPECT_LARGE_OBJECT);
}

TEST(a_reference_back_from_the_accumulation_is_no_second_holder)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    for (uint32_t node = 0; node < ITEMS; node++)
        sketch_object(&subject.graph, "App.Link", ITEM, (node + 1) % ITEMS,
                      (node + ITEMS - 1) % ITEMS);
    sketch_root(&subject.graph, 0, ROOT_STATIC, "ring");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_CHAIN);
    assert_int_equal(suspect->other_path.count, 0);
}

/* A buffer in the static field 'buffer', as the runtime reports it. */
static uint32_t sketch_static_buffer(struct heap_graph *graph)
{
    uint32_t buffer = sketch_object(graph, "System.Byte[]", BUFFER);

    sketch_root(graph, buffer, ROOT_STATIC, "App.buffer");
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
    assert_string_equal(suspect->path.items[0].text, "static App.buffer");
    assert_int_equal(suspect->other_path.count, 1);
    assert_string_equal(suspect->other_path.items[0].text, "static spare");
}

TEST(a_large_array_is_not_named_after_its_few_elements)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t item = sketch_object(&subject.graph, "App.Item", 24);

    sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Item[]", BUFFER, item),
                ROOT_STATIC, "slots");
    analyse(&subject, 1);
    assert_string_equal(buffer_string(&subject.summary),
                        "One Item[] is kept alive by the static field 'slots'.");
}

TEST(many_handles_are_one_suspect)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    for (size_t i = 0; i < ITEMS; i++)
        sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Item", ITEM),
                    ROOT_STRONG_HANDLE, "");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_HANDLES);
    assert_int_equal(suspect->retained_bytes, ITEM * ITEMS);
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
        sketch_root(&subject.graph, sketch_object(&subject.graph, "App.Item", ITEM), ROOT_STATIC,
                    name);
    }
    analyse(&subject, 0);
}

/* Adds objects of the types, from the last to the first, each holding the next. */
static uint32_t sketch_way(struct heap_graph *graph, const char *const *types, size_t count,
                           uint32_t end)
{
    while (count > 0)
        end = sketch_object(graph, types[--count], 24, end);
    return end;
}

#define SKETCH_WAY(graph, end, ...)                                                                \
    sketch_way(graph, (const char *[]){__VA_ARGS__}, ARRAY_SIZE(((const char *[]){__VA_ARGS__})),  \
               end)

TEST(a_path_starts_at_a_singleton_however_it_was_reached)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;
    uint32_t store = SKETCH_WAY(graph, sketch_list(graph), "App.Store");

    sketch_root(graph, SKETCH_WAY(graph, store, "Lib.Logger"), ROOT_STATIC, "Lib.Log.current");
    sketch_root(graph, SKETCH_WAY(graph, store, CALL_SITE), ROOT_STACK, "");
    assert_owner_path(analyse(&subject, 1), "singleton App.Store / List<Item> / Item");
    assert_string_equal(
        buffer_string(&subject.summary),
        "100 Item objects are kept alive by one List<Item> in the singleton Store.");
}

TEST(without_a_known_container_it_starts_at_the_only_object_of_the_user)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;

    sketch_root(graph,
                SKETCH_WAY(graph, sketch_list(graph), "Lib.Host", "Lib.Container", "Lib.Scope",
                           "Lib.Instances", "App.Shop", "App.Store"),
                ROOT_STATIC, "Lib.Host.current");
    assert_owner_path(analyse(&subject, 1), "… / App.Shop / Store / List<Item> / Item");
}

TEST(a_static_of_the_user_stays_and_the_insides_of_a_library_go)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;

    sketch_root(graph,
                SKETCH_WAY(graph, sketch_list(graph), "App.Context", "Lib.A", "Lib.B", "Lib.C",
                           "Lib.D", "Lib.Tracker"),
                ROOT_STATIC, "App.Program.db");
    assert_owner_path(analyse(&subject, 1),
                      "static App.Program.db / Context / A / … / Tracker / List<Item> / Item");
}

TEST(a_delegate_that_may_be_the_reason_is_not_left_out)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;

    sketch_root(graph,
                SKETCH_WAY(graph, sketch_list(graph), "Lib.A", "Lib.B", "Lib.Window",
                           "System.EventHandler", "App.Page"),
                ROOT_STATIC, "Lib.Application.current");
    assert_owner_path(analyse(&subject, 1), "static Lib.Application.current / A / B / Window / "
                                            "EventHandler (event) / Page / List<Item> / Item");
}

TEST(fields_tell_two_lists_of_one_owner_apart)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;
    uint32_t open = sketch_list(graph), closed = sketch_list(graph);

    sketch_root(graph, sketch_object(graph, "App.Store", 24, open, closed), ROOT_STATIC,
                "App.Store.one");
    sketch_field(graph, 0, "<Open>k__BackingField");
    sketch_field(graph, 1, "closed");
    const struct suspect *suspects = analyse(&subject, 2);
    assert_owner_path(&suspects[0], "static App.Store.one / Store.Open / List<Item> / Item");
    assert_owner_path(&suspects[1], "static App.Store.one / Store.closed / List<Item> / Item");
}

/* Each timer refers to both its neighbours. Returns the first. */
static uint32_t sketch_timers(struct heap_graph *graph, const char *even, const char *odd)
{
    uint32_t first = heap_object_count(graph);

    for (uint32_t i = 0; i < ITEMS; i++) {
        uint32_t timer = first + 3 * i;
        sketch_object(graph, "System.Threading.TimerQueueTimer", 96, timer + 1,
                      i > 0 ? timer - 3 : timer, i + 1 < ITEMS ? timer + 3 : timer);
        sketch_object(graph, "System.Threading.TimerCallback", 64, timer + 2);
        sketch_object(graph, i % 2 ? odd : even, ITEM);
    }
    sketch_root(
        graph,
        SKETCH_WAY(graph, first, "System.Threading.TimerQueue[]", "System.Threading.TimerQueue"),
        ROOT_STATIC, "System.Threading.TimerQueue.Instances");
    return first;
}

TEST(a_timer_that_a_library_keeps_does_not_split_the_others)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t last = sketch_timers(&subject.graph, "App.Poller", "App.Poller") + 3 * (ITEMS - 1);

    sketch_root(&subject.graph, SKETCH_WAY(&subject.graph, last, "System.Threading.Timer"),
                ROOT_STATIC, "Lib.Pool.pruner");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_TIMER);
    assert_int_equal(suspect->held.count, ITEMS);
    assert_owner_path(suspect, "running timers / TimerCallback / Poller");
}

TEST(timers_for_two_purposes_are_two_suspects)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    sketch_timers(&subject.graph, "App.Poller", "App.Reminder");
    const struct suspect *suspects = analyse(&subject, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(suspects[i].kind, SUSPECT_TIMER);
        assert_in_range(suspects[i].retained_bytes, ITEMS / 2 * ITEM, (ITEMS / 2 + 1) * ITEM);
        assert_int_equal(suspects[i].other_path.count, 0);
    }
}

TEST(a_list_with_two_ends_is_one_suspect)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    for (uint32_t node = 0; node < ITEMS; node++)
        sketch_object(&subject.graph, "App.Link", ITEM, MIN(node + 1, ITEMS - 1), MAX(node, 1) - 1);
    sketch_root(&subject.graph, 0, ROOT_STATIC, "App.head");
    sketch_root(&subject.graph, ITEMS - 1, ROOT_STATIC, "App.tail");
    assert_int_equal(analyse(&subject, 1)->held.count, ITEMS - 1); /* the last has its own root */
}

static struct error *do_nothing(__attribute__((unused)) struct table *table)
{
    return NULL;
}

static struct error *refuse_chains(struct table *table, const struct value *cells)
{
    assert_null(strstr(cells[table->spec->column_count - 1].text, "chain"));
    return NULL;
}

TEST(a_balanced_tree_is_no_chain)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    for (uint32_t node = 0; node < 4095; node++)
        sketch_object_with(&subject.graph, "App.Node", ITEM,
                           (uint32_t[]){2 * node + 1, 2 * node + 2}, node < 2047 ? 2 : 0);
    sketch_root(&subject.graph, 0, ROOT_STATIC, "App.index");
    assert_int_equal(analyse(&subject, 1)->kind, SUSPECT_TREE);

    CLEANUP(dominator_tree_deinit) struct dominator_tree tree = {0};
    assert_ok(dominator_tree_init(&tree, &subject.roots));
    assert_ok(holders_outline(&tree, &subject.roots,
                              (struct holders_options){.levels = 20, .breadth = 10},
                              &(struct table){do_nothing, refuse_chains, do_nothing}));
}

TEST(a_work_item_owns_only_what_nothing_else_does)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;
    uint32_t shared = sketch_list(graph), jobs[ITEMS];

    sketch_root(graph, SKETCH_WAY(graph, shared, "App.Store"), ROOT_STACK, "");
    for (size_t i = 0; i < ITEMS; i++)
        jobs[i] = sketch_object(graph, "App.Job", ITEM / 2, shared);
    sketch_root(graph,
                SKETCH_WAY(graph, sketch_object_with(graph, "System.Object[]", 800, jobs, ITEMS),
                           "System.Threading.ThreadPoolWorkQueue"),
                ROOT_STATIC, "System.Threading.ThreadPool.s_workQueue");
    const struct suspect *suspects = analyse(&subject, 2);
    assert_owner_path(&suspects[0], "stack / Store / List<Item> / Item");
    assert_int_equal(suspects[1].kind, SUSPECT_QUEUE);
    assert_string_equal(suspects[1].held.type, "App.Job");
}

TEST(large_siblings_are_all_accounted_for_though_others_hold_them_too)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    static const char *const types[] = {"System.Double[]", "System.Int64[]", "System.Byte[]"};

    for (uint32_t i = 0; i < 3; i++)
        sketch_root(&subject.graph,
                    sketch_object(&subject.graph, types[i], (4 - i) * (uint64_t)BUFFER), ROOT_STACK,
                    "");
    sketch_root(&subject.graph, sketch_object(&subject.graph, "System.Object[]", 48, 0, 1, 2),
                ROOT_STATIC, "App.tables");
    const struct suspect *suspects = analyse(&subject, 3);
    for (uint32_t i = 0; i < 3; i++) {
        assert_string_equal(suspects[i].held.type, types[i]);
        assert_int_equal(suspects[i].retained_bytes, (4 - i) * BUFFER);
        assert_string_equal(suspects[i].other_path.items[0].text, "stack");
    }
}

TEST(small_things_and_those_of_the_runtime_are_left_alone)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;

    sketch_root(graph, sketch_object(graph, "App.Item[]", 900000), ROOT_STATIC, "App.small");
    sketch_root(graph, sketch_object(graph, "System.Byte[]", BUFFER), ROOT_STATIC, "System.pool");
    sketch_root(graph, sketch_object(graph, "System.Char[]", BUFFER), ROOT_STACK, "");
    analyse(&subject, 0);
}

TEST(a_delegate_type_of_the_user_is_known_by_its_shape)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    struct heap_graph *graph = &subject.graph;
    uint32_t handlers[ITEMS];

    for (size_t i = 0; i < ITEMS; i++)
        handlers[i] =
            sketch_object(graph, "App.Changed", 64, sketch_object(graph, "App.Page", ITEM));
    uint32_t list = sketch_object_with(graph, "System.Object[]", 800, handlers, ITEMS);
    sketch_root(graph, sketch_object(graph, "App.Changed", 64, list + 1, list), ROOT_STATIC,
                "App.Feed.Changed");
    const struct suspect *suspect = analyse(&subject, 1);
    assert_int_equal(suspect->kind, SUSPECT_EVENT);
    assert_owner_path(suspect, "static App.Feed.Changed / Changed (event) / Page");
}

/* Whatever the shape, no byte counts twice, and what is large is not lost. */
TEST(random_graphs_are_accounted_for)
{
    static const char *const types[] = {"App.A",
                                        "App.B",
                                        "Lib.C",
                                        "System.Object[]",
                                        LIST,
                                        "System.Action",
                                        CALL_SITE,
                                        "System.Threading.TimerQueueTimer",
                                        "System.Threading.TimerQueue",
                                        "System.Threading.CancellationTokenSource.CallbackNode",
                                        "System.Threading.ThreadPoolWorkQueue"};

    for (uint64_t round = 1; round <= 300; round++) {
        CLEANUP(subject_deinit) struct subject subject = {0};
        uint64_t seed = round, bytes = 0;
        for (uint32_t object = 0; object < 200; object++)
            sketch_object(&subject.graph, types[random_below(&seed, ARRAY_SIZE(types))], 64,
                          (object + random_below(&seed, 4)) % 200, random_below(&seed, 203));
        for (size_t i = 0; i < 3; i++)
            sketch_object(&subject.graph, "App.Item[]", 4 * (uint64_t)BUFFER);
        sketch_root(&subject.graph, 0, ROOT_STATIC, "App.first");
        sketch_root(&subject.graph, 100, ROOT_STACK, "");
        sketch_finish(&subject.graph);
        assert_ok(root_set_init(&subject.roots, &subject.graph, NULL));
        assert_ok(suspects_init(&subject.suspects, &subject.roots, round % 2));
        vec_for_each (suspect, &subject.suspects.found)
            bytes += suspect->retained_bytes;
        assert_in_range(bytes, 12 * BUFFER, subject.graph.bytes);
    }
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
          cmocka_unit_test(an_even_heap_has_no_suspect),
          cmocka_unit_test(a_path_starts_at_a_singleton_however_it_was_reached),
          cmocka_unit_test(without_a_known_container_it_starts_at_the_only_object_of_the_user),
          cmocka_unit_test(a_static_of_the_user_stays_and_the_insides_of_a_library_go),
          cmocka_unit_test(a_delegate_that_may_be_the_reason_is_not_left_out),
          cmocka_unit_test(fields_tell_two_lists_of_one_owner_apart),
          cmocka_unit_test(a_timer_that_a_library_keeps_does_not_split_the_others),
          cmocka_unit_test(timers_for_two_purposes_are_two_suspects),
          cmocka_unit_test(a_list_with_two_ends_is_one_suspect),
          cmocka_unit_test(a_balanced_tree_is_no_chain),
          cmocka_unit_test(a_work_item_owns_only_what_nothing_else_does),
          cmocka_unit_test(large_siblings_are_all_accounted_for_though_others_hold_them_too),
          cmocka_unit_test(small_things_and_those_of_the_runtime_are_left_alone),
          cmocka_unit_test(a_delegate_type_of_the_user_is_known_by_its_shape),
          cmocka_unit_test(random_graphs_are_accounted_for))
