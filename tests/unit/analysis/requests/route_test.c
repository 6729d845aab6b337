#include "analysis/requests/route.h"

#include "support/test.h"

static void assert_route(const char *path, const char *values, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer route = {0};

    append_route(&route, path, values ?: "", !values);
    assert_string_equal(buffer_string(&route), expected);
}

TEST(parameters_get_their_names)
{
    assert_route("/orders/get/7", "[action, get],[controller, orders],[id, 7]", "/orders/get/{id}");
    assert_route("/a/1/b/1", "[x, 1],[y, 1]", "/a/{x}/b/{y}");
    assert_route("/v2/12/1", "[n, 1]", "/v2/12/{n}");
    assert_route("/files/a/b.txt", "[rest, a/b.txt]", "/files/{rest}");
    assert_route("/cat.png", "[name, cat]", "/{name}.png");
    assert_route("/2024/", "", "/2024/");
}

TEST(a_path_is_escaped_and_its_values_are_not)
{
    assert_route("/u/Jo%20Doe/feed", "[name, Jo Doe]", "/u/{name}/feed");
    assert_route("/u/Zo%C3%AB", "[name, Zo\xc3\xab]", "/u/{name}");
    assert_route("/off/50%25", "[share, 50%]", "/off/{share}");
    assert_route("/f/a%2Fb%20c", "[name, a%2Fb c]", "/f/{name}"); /* a slash stays escaped */
    assert_route("/u/a%2", "[name, a b]", "/u/a%2");
}

TEST(without_routing_numbers_and_guids_are_ids)
{
    assert_route("/v2/17/feed", NULL, "/v2/{id}/feed");
    assert_route("/u/3f2504e0-4f89-11d3-9a0c-0305e82c3301", NULL, "/u/{id}");
    assert_route("", NULL, "");
}

TEST(damaged_values_change_nothing)
{
    static const char *const damaged[] = {"[", "[a", "[a, ", "[a], ", "[, ]", "[a, ],[", "]"};

    for (size_t i = 0; i < ARRAY_SIZE(damaged); i++)
        assert_route("//a/b", damaged[i], "//a/b");
}

RUN_TESTS(cmocka_unit_test(parameters_get_their_names),
          cmocka_unit_test(a_path_is_escaped_and_its_values_are_not),
          cmocka_unit_test(without_routing_numbers_and_guids_are_ids),
          cmocka_unit_test(damaged_values_change_nothing))
