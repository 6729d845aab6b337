#include "support/test.h"

#include "base/suggest.h"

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

RUN_TESTS(cmocka_unit_test(the_nearest_names_are_suggested))
