#include "support/test.h"

#include "output/export/speedscope.h"

/* So little is written that all of it stays pending. */
static void check_name(tree_writer *writer, const char *expected)
{
    CLEANUP(frame_table_deinit) struct frame_table frames = {0};
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(outfile_deinit) struct outfile file = {0};
    uint32_t node = CALL_TREE_ROOT;

    assert_ok(call_tree_init(&tree, &frames, WEIGHT_BYTES));
    assert_ok(call_tree_descend_label(&tree, &node, "a;\"b\n\xff"));
    call_tree_weigh(&tree, node, 42, 1);
    assert_ok(writer(&(struct export_subject){&tree, "title", "heap"}, &file));
    assert_non_null(strstr(buffer_string(&file.pending), expected));
}

TEST(names_stay_text)
{
    check_name(folded_write, "a\\x3b\"b\\n\ufffd 42\n");
    check_name(speedscope_write, "\"a;\\\"b\\u000a\ufffd\"");
    check_name(chromium_write, "\"a;\\\"b\\u000a\ufffd\"");
}

static struct error *check_order(void *context, struct stretch stretch)
{
    uint64_t *next = context;

    assert_int_equal(stretch.start, *next);
    *next += stretch.length;
    return NULL;
}

TEST(a_long_log_comes_back_whole_from_its_scratch_file)
{
    CLEANUP(thread_log_deinit) struct thread_log log = {0};
    uint64_t seed = 1;

    for (uint64_t i = 0; i < 30000; i++) {
        struct stretch stretch = {i / 3, 1, (uint32_t)random_below(&seed, 2)};
        assert_ok(thread_log_add(&log, i % 3, 1, i % 3, stretch));
    }
    assert_true(log.size > 0);
    assert_int_equal(log.threads.count, 3);
    vec_for_each (thread, &log.threads) {
        uint64_t next = 0;
        assert_ok(thread_log_replay(&log, thread, check_order, &next));
        assert_int_equal(next, 10000);
    }
}

RUN_TESTS(cmocka_unit_test(names_stay_text),
          cmocka_unit_test(a_long_log_comes_back_whole_from_its_scratch_file))
