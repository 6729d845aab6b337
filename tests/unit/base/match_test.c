#include "support/test.h"

#include "base/match.h"

TEST(globs_ignore_case_and_take_brackets_plainly)
{
    assert_true(glob_match("system.byte[]", "System.Byte[]"));
    assert_true(glob_match("*.L?st<*>", "System.List<A.List<B>>"));
    assert_true(glob_match("**", ""));
    assert_false(glob_match("GC", "GCStart"));
    assert_false(glob_match("*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
}

static struct error *suggest(const char *typed)
{
    static const char *const names[] = {"Shop.SessionStore", "System.String", "Shop.Session", "GC"};
    struct suggestions near = {.typed = typed};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        suggestions_offer(&near, names[i]);
    return error_suggest(error_hint(error_new("no match"), "nothing near"), &near);
}

TEST(the_nearest_names_are_suggested)
{
    assert_fails(suggest("Sesison"), "Did you mean Shop.Session or Shop.SessionStore?");
    assert_fails(suggest("*strng*"), "Did you mean System.String?");
    assert_fails(suggest("Zebra"), "nothing near");
}

RUN_TESTS(cmocka_unit_test(globs_ignore_case_and_take_brackets_plainly),
          cmocka_unit_test(the_nearest_names_are_suggested))
