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

TEST(globs_go_by_characters)
{
    assert_true(glob_match("Gr??e", "Größe"));
    assert_true(glob_match("*??", "語😀"));
    assert_true(glob_match("ЗАКАЗ*É", "заказ.café"));
    assert_false(glob_match("Gr????e", "Größe"));
    assert_false(glob_match("*??", "語"));
    assert_true(glob_match("\xff?", "\xff\xe2"));
    assert_false(glob_match("\xff", "\xfe"));
}

RUN_TESTS(cmocka_unit_test(globs_ignore_case_and_take_brackets_plainly),
          cmocka_unit_test(globs_go_by_characters))
