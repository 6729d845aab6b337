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

RUN_TESTS(cmocka_unit_test(globs_ignore_case_and_take_brackets_plainly))
