#include "clr/selection.h"

#include "clr/describe.h"
#include "clr/keywords.h"
#include "support/test.h"

TEST(keywords_are_joined_by_plus_in_any_case)
{
    uint64_t keywords;

    assert_ok(clr_parse_keywords("gc+Exception+FUSION+allocationsampling", &keywords));
    assert_int_equal(keywords, 0x80000008005);
    assert_fails(clr_parse_keywords("gc+exeption", &keywords), "exception");
    assert_fails(clr_parse_keywords("gc,loader,threading", &keywords), "with '+'");
    assert_fails(clr_parse_keywords("gc+", &keywords), "no keyword ''");
}

TEST(levels_go_by_name_or_number)
{
    enum clr_level level;

    assert_ok(clr_parse_level("Informational", &level));
    assert_int_equal(level, 4);
    assert_ok(clr_parse_level("0", &level));
    assert_int_equal(level, 0);
    assert_ok(clr_parse_level("99999999999999999999999", &level));
    assert_int_equal(level, 5);
    assert_fails(clr_parse_level("verbos", &level), "verbose");
    assert_fails(clr_parse_level("-1", &level), "0 to 5");
    assert_fails(clr_parse_level("", &level), "no level");
}

TEST(every_keyword_of_an_event_has_a_name_that_parses_back)
{
    struct clr_event_iterator iterator = {0};
    struct event_type type;
    uint64_t named = 0, parsed;

    for (size_t i = 0; clr_keyword_name_at(i); i++) {
        assert_ok(clr_parse_keywords(clr_keyword_name_at(i), &parsed));
        assert_int_equal(parsed & named, 0);
        named |= parsed;
    }
    while (clr_next_event(&iterator, &type))
        assert_int_equal(type.keywords & ~named, 0);
}

TEST(a_glob_selects_its_events_once)
{
    CLEANUP(clr_selection_deinit) struct clr_selection selection = {0};

    assert_ok(clr_select_events(&selection, "ExceptionThrown"));
    assert_int_equal(selection.level, LEVEL_ERROR);
    assert_ok(clr_select_events(&selection, "Exception*"));
    assert_int_equal(selection.keywords, KEYWORD_EXCEPTION);
    assert_int_equal(selection.level, LEVEL_INFORMATIONAL);
    assert_int_equal(selection.ids.count, 8);
    assert_true(clr_is_selected(&selection, 250));
    assert_false(clr_is_selected(&selection, 1));
}

TEST(a_wide_glob_leaves_the_process_undisturbed)
{
    CLEANUP(clr_selection_deinit) struct clr_selection selection = {0};

    assert_ok(clr_select_events(&selection, "*"));
    assert_false(selection.keywords &
                 (KEYWORD_GC_HEAP_COLLECT | KEYWORD_GC_SAMPLED_HIGH | KEYWORD_GC_SAMPLED_LOW));
    assert_ok(clr_select_events(&selection, "GCSampledObject*Low"));
    assert_true(selection.keywords & KEYWORD_GC_SAMPLED_LOW);
}

TEST(some_events_need_a_second_keyword)
{
    CLEANUP(clr_selection_deinit) struct clr_selection selection = {0};

    assert_ok(clr_select_events(&selection, "SetGCHandle"));
    assert_int_equal(selection.keywords, KEYWORD_GC_HANDLE | KEYWORD_GC);
    selection.keywords = 0;
    assert_ok(clr_select_events(&selection, "MethodILToNativeMap"));
    assert_int_equal(selection.keywords, KEYWORD_IL_TO_NATIVE_MAP | KEYWORD_JIT);
}

TEST(named_methods_need_the_verbose_level)
{
    CLEANUP(clr_selection_deinit) struct clr_selection selection = {0};

    assert_ok(clr_select_events(&selection, "MethodLoadVerbose"));
    assert_int_equal(selection.keywords, KEYWORD_JIT);
    assert_int_equal(selection.level, LEVEL_VERBOSE);
}

TEST(a_mistyped_event_gets_the_nearest_name)
{
    CLEANUP(clr_selection_deinit) struct clr_selection selection = {0};

    assert_fails(clr_select_events(&selection, "GCAlocationTick"), "GCAllocationTick");
    assert_fails(clr_select_events(&selection, "MethodDCEndVerbose"), "no event of the runtime");
}

RUN_TESTS(cmocka_unit_test(keywords_are_joined_by_plus_in_any_case),
          cmocka_unit_test(levels_go_by_name_or_number),
          cmocka_unit_test(every_keyword_of_an_event_has_a_name_that_parses_back),
          cmocka_unit_test(a_glob_selects_its_events_once),
          cmocka_unit_test(a_wide_glob_leaves_the_process_undisturbed),
          cmocka_unit_test(some_events_need_a_second_keyword),
          cmocka_unit_test(named_methods_need_the_verbose_level),
          cmocka_unit_test(a_mistyped_event_gets_the_nearest_name))
