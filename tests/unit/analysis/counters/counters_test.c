#include "analysis/counters/counters.h"

#include <math.h>

#include "support/test.h"

static void assert_selectors(const char *text, const char *expected)
{
    CLEANUP(counter_selectors_deinit) struct counter_selectors selectors = {0};
    CLEANUP(buffer_deinit) struct buffer found = {0};

    assert_ok(counter_selectors_parse(&selectors, text));
    vec_for_each (selector, &selectors.all)
        buffer_printf(&found, "%s%s/%s ", selector->skips_meter ? "!" : "", selector->provider,
                      selector->name ?: "*");
    assert_string_equal(buffer_string(&found), expected);
}

static void assert_refused(const char *text, const char *words)
{
    CLEANUP(counter_selectors_deinit) struct counter_selectors selectors = {0};

    assert_fails(counter_selectors_parse(&selectors, text), words);
}

TEST(lists_are_read_and_merged)
{
    assert_selectors("A[x, y] , B", "A/x A/y B/* ");
    assert_selectors("A[x],a[X,y]", "A/x a/y ");
    assert_selectors("A[x],B,A,A[y]", "B/* A/* ");
    assert_selectors("EventCounters\\A[]", "!A/* ");
}

TEST(wrong_lists_are_refused)
{
    assert_refused("", "empty");
    assert_refused("[x]", "empty");
    assert_refused("A[x[y]", "no ']'");
    assert_refused("A]", "no '['");
    assert_refused("A[x]B", "without a comma");
    assert_refused("A;B", "cannot have ';'");
    assert_refused("A,EventCounters\\A", "both");
}

TEST(increases_become_rates_in_their_measure)
{
    CLEANUP(counters_deinit) struct counters counters = {0};
    CLEANUP(vec_deinit) series_list list = {0};
    const struct reading pauses = {"A",
                                   "x",
                                   "",
                                   "",
                                   "ms",
                                   SERIES_COUNTER,
                                   .is_from_meter = true,
                                   .interval = 2 * SECOND,
                                   .value = 50};

    assert_ok(counter_selectors_parse(&counters.selectors, "A,B"));
    assert_ok(counters_add(&counters, &pauses));
    assert_ok(counters_list(&counters, &list));
    assert_int_equal(list.count, 2);
    assert_string_equal(series_reading(list.items[0]).text, "25.0 ms/s");
    assert_int_equal(list.items[1]->kind, SERIES_SILENT);

    counters_note_gaps(&counters, SECOND);
    assert_string_equal(series_reading(list.items[0]).text, "-");
}

static void add_gauge(struct counters *counters, const char *provider, bool is_from_meter)
{
    bool is_selected = true;

    if (is_from_meter)
        assert_ok(counters_claim(counters, provider, "size", &is_selected));
    if (is_selected)
        assert_ok(
            counters_add(counters, &(struct reading){provider, "size", "", "", "", SERIES_GAUGE,
                                                     is_from_meter, .value = NAN}));
}

TEST(under_a_glob_a_meter_hides_only_the_event_counters_of_its_own_name)
{
    CLEANUP(counters_deinit) struct counters counters = {0};
    CLEANUP(vec_deinit) series_list list = {0};

    assert_ok(counter_selectors_parse(&counters.selectors, "Shop.*[s?ze],Shop.Old"));
    add_gauge(&counters, "Shop.Old", false);
    add_gauge(&counters, "Shop.New", true);
    add_gauge(&counters, "Shop.New", false);
    add_gauge(&counters, "Other", true);
    assert_ok(counters_list(&counters, &list));
    assert_int_equal(list.count, 2);
    assert_string_equal(list.items[0]->provider, "Shop.New");
    assert_string_equal(list.items[1]->provider, "Shop.Old");
    assert_string_equal(series_reading(list.items[0]).text, "NaN");
}

RUN_TESTS(cmocka_unit_test(under_a_glob_a_meter_hides_only_the_event_counters_of_its_own_name),
          cmocka_unit_test(lists_are_read_and_merged), cmocka_unit_test(wrong_lists_are_refused),
          cmocka_unit_test(increases_become_rates_in_their_measure))
