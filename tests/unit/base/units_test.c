#include "support/test.h"

#include "base/units.h"

TEST(durations_are_read_in_every_form)
{
    static const struct {
        const char *text;
        int64_t duration;
    } cases[] = {
        {"30", 30 * SECOND},          {"30s", 30 * SECOND},
        {"500ms", 500 * MILLISECOND}, {"0.1", SECOND / 10},
        {"1.5h", 90 * MINUTE},        {"5 M", 5 * MINUTE},
        {"00:01:30", 90 * SECOND},    {"01:02:00:00", DAY + 2 * HOUR},
        {"36:00:00", 36 * HOUR},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        int64_t duration;
        assert_ok(parse_duration(cases[i].text, &duration));
        assert_int_equal(duration, cases[i].duration);
    }
}

TEST(doubtful_durations_are_refused)
{
    static const char *const wrong[] = {"",     "-5",       "1e3",       "1,5s",        "5x",
                                        "1::2", "00:61:00", "1:2:3:4:5", "99999999999h"};
    int64_t duration;

    assert_fails(parse_duration("00:30", &duration), "ambiguous");
    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
        assert_fails(parse_duration(wrong[i], &duration), "is not a duration");
}

TEST(sizes_and_numbers_are_read)
{
    uint64_t number;

    assert_ok(parse_size("1.5gb", 1, &number));
    assert_int_equal(number, 1536 * MB);
    assert_ok(parse_size("256", MB, &number));
    assert_int_equal(number, 256 * MB);
    assert_ok(parse_number("010", &number));
    assert_int_equal(number, 10);
    assert_ok(parse_number("0xFf", &number));
    assert_int_equal(number, 255);
    assert_fails(parse_number("-1", &number), "not a whole number");
    assert_fails(parse_number("18446744073709551616", &number), "too large");
}

TEST(amounts_read_as_people_write_them)
{
    assert_string_equal(human_date(DAY + 250 * MILLISECOND).text, "1970-01-02T00:00:00.250Z");
    assert_string_equal(human_date(-250 * MILLISECOND).text, "1969-12-31T23:59:59.750Z");
    assert_string_equal(human_count(999).text, "999");
    assert_string_equal(human_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(human_bytes(1023).text, "1023 B");
    assert_string_equal(human_bytes(MB - 1).text, "1.0 MB");
    assert_string_equal(human_bytes(UINT64_MAX).text, "16.0 EB");
    assert_string_equal(human_duration(12340 * MICROSECOND).text, "12.3 ms");
    assert_string_equal(human_duration(SECOND - 1).text, "1.00 s");
    assert_string_equal(human_duration(MINUTE - 1).text, "1m 00s");
    assert_string_equal(human_duration(-125 * SECOND).text, "-2m 05s");
}

RUN_TESTS(cmocka_unit_test(durations_are_read_in_every_form),
          cmocka_unit_test(doubtful_durations_are_refused),
          cmocka_unit_test(sizes_and_numbers_are_read),
          cmocka_unit_test(amounts_read_as_people_write_them))
