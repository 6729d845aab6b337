#include "support/test.h"

#include <stdio.h>

#include "analysis/heap/retention.h"
#include "base/buffer.h"
#include "support/heap_sketch.h"

struct folding {
    struct heap_graph graph;
    struct root_set roots;
    struct frame_table frames;
    struct call_tree tree;
    struct buffer text; /* "depth:name=bytes " for each node */
    size_t depth;
};

static void folding_deinit(struct folding *folding)
{
    buffer_deinit(&folding->text);
    call_tree_deinit(&folding->tree);
    frame_table_deinit(&folding->frames);
    root_set_deinit(&folding->roots);
    heap_graph_deinit(&folding->graph);
}

/* It roots object 0, and checks that no byte or object is lost. */
static const char *fold(struct folding *folding, size_t max_paths)
{
    CLEANUP(vec_deinit) call_path path = {0};
    CLEANUP(dominator_tree_deinit) struct dominator_tree dominators = {0};
    uint64_t bytes = 0, objects = 0;

    sketch_root(&folding->graph, 0, ROOT_STATIC, "all");
    sketch_finish(&folding->graph);
    assert_ok(root_set_init(&folding->roots, &folding->graph, NULL));
    assert_ok(dominator_tree_init(&dominators, &folding->roots));
    assert_ok(
        retention_tree(&dominators, &folding->roots, max_paths, &folding->frames, &folding->tree));
    for (uint32_t at = 0; (at = call_tree_next(&folding->tree, at)) != CALL_TREE_ROOT;) {
        const struct call_node *node = &folding->tree.nodes.items[at];
        assert_ok(call_tree_path(&folding->tree, at, &path));
        buffer_printf(&folding->text, "%zu:%s=%d ", path.count,
                      frame_get(&folding->frames, node->frame)->name, (int)node->self);
        folding->depth = MAX(folding->depth, path.count);
        bytes += node->self;
        objects += node->count;
    }
    assert_int_equal(bytes, folding->graph.bytes);
    assert_int_equal(objects, heap_object_count(&folding->graph));
    return buffer_string(&folding->text);
}

/* Objects of 8 bytes, each holding the next, of types T0, T1 and so on in a cycle. */
static void sketch_chain(struct heap_graph *graph, uint32_t length, uint32_t types)
{
    for (uint32_t i = 0; i < length; i++) {
        char type[16];
        snprintf(type, sizeof(type), "T%u", i % types);
        sketch_object(graph, type, 8, (i + 1) % length);
    }
}

TEST(a_list_is_one_frame)
{
    CLEANUP(folding_deinit) struct folding folding = {0};

    sketch_chain(&folding.graph, 100000, 1);
    assert_string_equal(fold(&folding, 10), "1:static all=0 2:T0=800000 ");
}

TEST(a_cycle_of_types_folds_after_its_second_round)
{
    CLEANUP(folding_deinit) struct folding folding = {0};

    sketch_chain(&folding.graph, 1000, 2);
    assert_string_equal(fold(&folding, 10), "1:static all=0 2:T0=8 3:T1=8 4:T0=3992 5:T1=3992 ");
}

TEST(depth_is_bounded)
{
    CLEANUP(folding_deinit) struct folding folding = {0};

    sketch_chain(&folding.graph, 162, 162);
    assert_non_null(strstr(fold(&folding, 1000), "63:T61=8 64:(deeper)=800 "));
    assert_int_equal(folding.depth, MAX_RETENTION_DEPTH);
}

TEST(light_paths_are_summed)
{
    CLEANUP(folding_deinit) struct folding folding = {0};

    sketch_chain(&folding.graph, 10, 10);
    assert_string_equal(fold(&folding, 3), "1:static all=0 2:T0=8 3:T1=8 4:(smaller)=64 ");
}

TEST(random_heaps_keep_their_weight_in_few_paths)
{
    for (uint64_t round = 1; round <= 50; round++) {
        CLEANUP(folding_deinit) struct folding folding = {0};
        uint64_t seed = round;
        for (int i = 0; i < 300; i++) {
            const char type[] = {(char)('A' + random_below(&seed, 6)), '\0'};
            uint32_t references[] = {random_below(&seed, 300), random_below(&seed, 300)};
            sketch_object_with(&folding.graph, type, 8 + 8 * random_below(&seed, 9), references, 2);
        }
        fold(&folding, round);
        assert_in_range(folding.tree.nodes.count, 1, 2 * round + 2);
    }
}

RUN_TESTS(cmocka_unit_test(a_list_is_one_frame),
          cmocka_unit_test(a_cycle_of_types_folds_after_its_second_round),
          cmocka_unit_test(depth_is_bounded), cmocka_unit_test(light_paths_are_summed),
          cmocka_unit_test(random_heaps_keep_their_weight_in_few_paths))
