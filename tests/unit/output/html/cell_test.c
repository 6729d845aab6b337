#include "support/test.h"

#include "base/match.h"
#include "output/html/cell.h"

static const char *written(struct buffer *out, enum column_kind kind, struct value value)
{
    buffer_clear(out);
    page_cell(out, kind, &value);
    return buffer_string(out);
}

TEST(numbers_survive_a_double)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    assert_string_equal(written(&out, COLUMN_COUNT, value_int(-5)), "-5");
    assert_string_equal(written(&out, COLUMN_COUNT, value_uint(UINT64_MAX)),
                        "\"18446744073709551615\"");
    assert_string_equal(written(&out, COLUMN_COUNT, value_int(INT64_MIN)),
                        "\"-9223372036854775808\"");
    assert_string_equal(written(&out, COLUMN_ADDRESS, value_uint(0x7f2a)), "\"0x7f2a\"");
}

TEST(a_long_field_is_cut_between_characters_and_says_so)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(buffer_deinit) struct buffer out = {0};

    buffer_repeat(&text, 'x', 3999);
    buffer_puts(&text, "é and more");

    struct value field = value_text(buffer_string(&text));
    field.name = "Message";
    assert_true(
        ends_with(written(&out, COLUMN_FIELDS, value_record(&field, 1)), "x… (11 more bytes)\"}"));
    assert_true(ends_with(written(&out, COLUMN_TEXT, field), "é and more\""));
}

RUN_TESTS(cmocka_unit_test(numbers_survive_a_double),
          cmocka_unit_test(a_long_field_is_cut_between_characters_and_says_so))
