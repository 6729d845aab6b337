#include "analysis/heap/dominators.h"

#include "support/heap_sketch.h"
#include "support/test.h"

enum {
    MOST_OBJECTS = 48,
    MOST_REFERENCES = 5,
    TYPES = 4,
    LONG = 300000
};

struct subject {
    struct heap_graph graph;
    struct root_set roots;
    struct dominator_tree tree;
};

static void analyse(struct subject *subject)
{
    sketch_finish(&subject->graph);
    assert_ok(root_set_init(&subject->roots, &subject->graph, NULL));
    assert_ok(dominator_tree_init(&subject->tree, &subject->roots));
}

static void subject_deinit(struct subject *subject)
{
    dominator_tree_deinit(&subject->tree);
    root_set_deinit(&subject->roots);
    heap_graph_deinit(&subject->graph);
}

static uint64_t retained(const struct subject *subject, uint32_t object)
{
    return dominator_retained_bytes(&subject->tree, dominator_place_of(&subject->tree, object));
}

/* References that mostly stay near make deep graphs, and those that go anywhere make flat ones. */
static void sketch_at_random(struct heap_graph *graph, uint64_t *seed)
{
    uint32_t count = 1 + random_below(seed, MOST_OBJECTS);
    uint32_t reach = random_below(seed, 2) ? count : 2 + random_below(seed, 6);
    uint32_t density = 2 + random_below(seed, MOST_REFERENCES - 1);

    for (uint32_t object = 0; object < count; object++) {
        uint32_t references[MOST_REFERENCES];
        size_t reference_count = random_below(seed, density + 1);
        char type[] = {(char)('A' + random_below(seed, TYPES)), '\0'};
        for (size_t i = 0; i < reference_count; i++)
            references[i] = (object + 2 * count + random_below(seed, reach) - reach / 3) % count;
        sketch_object_with(graph, type, 1 + random_below(seed, 1000), references, reference_count);
    }
    for (uint64_t roots = random_below(seed, 4); roots > 0; roots--)
        sketch_root(graph, random_below(seed, count), random_below(seed, ROOT_KIND_COUNT), "");
}

/* A bit for each object that the roots reach when `removed` is gone. */
static uint64_t reach_without(const struct heap_graph *graph, uint32_t removed)
{
    uint64_t allowed = removed == NO_OBJECT ? UINT64_MAX : ~(UINT64_C(1) << removed);
    uint64_t reached = 0;

    vec_for_each (root, &graph->roots)
        reached |= (uint64_t)heap_root_retains(root) << root->object & allowed;
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (uint32_t object = 0; object < heap_object_count(graph); object++) {
            struct heap_references held = heap_object_references(graph, object);
            for (size_t i = 0; i < held.count && reached >> object & 1; i++)
                reached |= UINT64_C(1) << held.objects[i] & allowed;
        }
    }
    return reached;
}

static uint64_t bytes_of(const struct heap_graph *graph, uint64_t objects)
{
    uint64_t bytes = 0;

    for (uint32_t object = 0; object < heap_object_count(graph); object++)
        bytes += objects >> object & 1 ? heap_object_size(graph, object) : 0;
    return bytes;
}

/* By the definition: an object retains what can no longer be reached without it. */
static void check_against_removal(const struct subject *subject)
{
    const struct heap_graph *graph = &subject->graph;
    const struct dominator_tree *tree = &subject->tree;
    CLEANUP(free_pointer) uint64_t *by_type = NULL;
    uint64_t live = reach_without(graph, NO_OBJECT);
    uint64_t retained_by_type[TYPES] = {0};

    assert_int_equal(dominator_retained_bytes(tree, WHOLE_HEAP), graph->bytes);
    assert_int_equal(subject->roots.unreachable_bytes, bytes_of(graph, ~live));
    for (uint32_t place = 1; place <= heap_object_count(graph); place++) {
        uint32_t object = tree->objects[place];
        uint64_t below = 0;
        for (uint32_t other = place; other < tree->ends[place]; other++)
            below |= UINT64_C(1) << tree->objects[other];
        assert_int_equal(place < tree->first_unreachable, live >> object & 1);
        if (place < tree->first_unreachable)
            assert_int_equal(below, live & ~reach_without(graph, object));
        else
            assert_int_equal(below & live, 0);
        assert_int_equal(dominator_retained_bytes(tree, place), bytes_of(graph, below));
        retained_by_type[heap_object_type(graph, object)] |= below;
    }
    assert_ok(dominator_retained_by_type(tree, &by_type));
    for (uint32_t type = 0; type < heap_type_count(graph); type++)
        assert_int_equal(by_type[type], bytes_of(graph, retained_by_type[type]));
}

TEST(random_graphs_agree_with_the_definition)
{
    for (uint64_t round = 1; round <= 3000; round++) {
        CLEANUP(subject_deinit) struct subject subject = {0};
        uint64_t seed = round;
        sketch_at_random(&subject.graph, &seed);
        analyse(&subject);
        check_against_removal(&subject);
    }
}

TEST(an_empty_heap_has_an_empty_tree)
{
    CLEANUP(subject_deinit) struct subject subject = {0};

    analyse(&subject);
    assert_int_equal(dominator_tree_end(&subject.tree), 1);
    assert_int_equal(dominator_retained_bytes(&subject.tree, WHOLE_HEAP), 0);
}

TEST(a_key_retains_its_value_and_a_weak_handle_nothing)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    uint32_t list = sketch_object(&subject.graph, "List", 1, 1);
    uint32_t key = sketch_object(&subject.graph, "Key", 10);
    uint32_t value = sketch_object(&subject.graph, "Value", 100);

    sketch_root(&subject.graph, list, ROOT_STATIC, "keys");
    sketch_root(&subject.graph, key, ROOT_WEAK_HANDLE, "");
    sketch_weak_pair(&subject.graph, key, value);
    analyse(&subject);
    assert_int_equal(retained(&subject, key), 110);
    assert_int_equal(retained(&subject, list), 111);
}

TEST(the_array_of_statics_retains_only_itself)
{
    for (enum heap_root_kind kind = ROOT_STRONG_HANDLE; kind <= ROOT_PINNED_HANDLE; kind++) {
        CLEANUP(subject_deinit) struct subject subject = {0};
        uint32_t statics = sketch_object(&subject.graph, "System.Object[]", 1, 1, 2);
        uint32_t named = sketch_object(&subject.graph, "Named", 10, 3);
        uint32_t unnamed = sketch_object(&subject.graph, "Unnamed", 100);
        sketch_object(&subject.graph, "Item", 1000);
        sketch_root(&subject.graph, statics, kind, "");
        sketch_root(&subject.graph, named, ROOT_STATIC, "cache");
        analyse(&subject);
        assert_int_equal(retained(&subject, statics), 1);
        assert_int_equal(retained(&subject, named), 1010);
        assert_int_equal(retained(&subject, unnamed), 100);
    }
}

/* An algorithm that recurses dies of this, and one that climbs the tree takes minutes. */
TEST(a_long_doubly_linked_list_may_end_in_many_shared_objects)
{
    CLEANUP(subject_deinit) struct subject subject = {0};
    CLEANUP(vec_deinit) VEC(uint32_t) items = {0};

    sketch_object(&subject.graph, "Top", 1, 1, LONG + 2);
    for (uint32_t node = 1; node <= LONG; node++)
        sketch_object(&subject.graph, "Node", 1, node + 1, node - 1);
    for (uint32_t i = 0; i < LONG; i++)
        assert_ok(vec_push(&items, LONG + 3 + i));
    sketch_object_with(&subject.graph, "Item[]", 1, items.items, LONG);
    sketch_object_with(&subject.graph, "Item[]", 1, items.items, LONG);
    for (uint32_t i = 0; i < LONG; i++)
        sketch_object(&subject.graph, "Item", 1, LONG - i);
    sketch_root(&subject.graph, 0, ROOT_STACK, "");
    analyse(&subject);
    assert_int_equal(retained(&subject, 0), 2 * LONG + 3);
    assert_int_equal(retained(&subject, 1), 1);
    assert_int_equal(retained(&subject, LONG), 2);
}

RUN_TESTS(cmocka_unit_test(random_graphs_agree_with_the_definition),
          cmocka_unit_test(an_empty_heap_has_an_empty_tree),
          cmocka_unit_test(a_key_retains_its_value_and_a_weak_handle_nothing),
          cmocka_unit_test(the_array_of_statics_retains_only_itself),
          cmocka_unit_test(a_long_doubly_linked_list_may_end_in_many_shared_objects))
