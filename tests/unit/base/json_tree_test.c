#include "support/test.h"

#include "base/json_tree.h"

static const char sample[] =
    "\xef\xbb\xbf { \"n\": -1.5e3, \"list\": [true, null, {\"a\": \"b\"}, []],\r\n"
    "\"t\\u00e9xt\": \"\\\"\\\\\\/\\n\\ud83d\\ude00 語\" }";

static bool is_json(const char *text, size_t size)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(free_pointer) char *exact = memcpy(malloc(MAX(size, 1)), text, size);
    const struct json_node *root;
    CLEANUP(error_cleanup) struct error *error = json_tree_parse(&arena, exact, size, &root);

    assert_true(!error != !root);
    return !error;
}

TEST(members_and_strings_are_read)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct json_node *root;

    assert_null(json_tree_parse(&arena, sample, strlen(sample), &root));
    assert_string_equal(json_member_text(root, "téxt"), "\"\\/\n😀 語");
    assert_string_equal(json_member_text(json_member(root, "list")->first->next->next, "a"), "b");
    assert_string_equal(json_member_text(root, "n"), "");
    assert_null(json_member(json_member(root, "missing"), "a"));
}

TEST(no_part_of_a_text_is_whole)
{
    for (size_t size = 0; size < strlen(sample); size++)
        assert_false(is_json(sample, size));
}

TEST(mistakes_are_refused)
{
    static const char *const texts[] = {"{a: 1}", "{\"a\" 1}", "[1,]",      "[1 2]",    "{} {}",
                                        "[}",     "\"\\x\"",   "\"\\u12\"", "\"a\nb\"", "nothing"};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_false(is_json(texts[i], strlen(texts[i])));
}

TEST(nesting_has_a_limit)
{
    static char text[2 << 16];

    memset(text, '[', sizeof(text) / 2);
    memset(text + sizeof(text) / 2, ']', sizeof(text) / 2);
    assert_false(is_json(text, sizeof(text)));
    assert_true(is_json(text + sizeof(text) / 2 - 256, 512));
}

RUN_TESTS(cmocka_unit_test(members_and_strings_are_read),
          cmocka_unit_test(no_part_of_a_text_is_whole), cmocka_unit_test(mistakes_are_refused),
          cmocka_unit_test(nesting_has_a_limit))
