#include <clrlens/value.h>

#include "model/value.h"
#include "support/test.h"

static const struct value numbers[] = {{VALUE_INT, .sint = -2}, {VALUE_REAL, .real = 1e300}};
static const struct value members[] = {
    {VALUE_NAMED, 7, .uint = 1, .text = "Induced", .name = "Reason"},
    {VALUE_HEX, .uint = UINT64_MAX, .name = "Address"},
    {VALUE_LIST, 2, .items = numbers, .name = "Numbers"},
    {VALUE_BYTES, 1, .bytes = (const uint8_t *)"x", .name = "Reason"},
};
static const struct value record = {VALUE_RECORD, 4, .items = members};
static const struct clrlens_value *const fields = (const struct clrlens_value *)&record;

TEST(an_enumeration_has_a_number_and_a_name)
{
    const struct clrlens_value *reason = clrlens_value_find(fields, "Reason");

    assert_ptr_equal(reason, clrlens_value_at(fields, 0));
    assert_int_equal(clrlens_value_kind(reason), CLRLENS_VALUE_ENUM);
    assert_int_equal(clrlens_value_uint(reason), 1);
    assert_string_equal(clrlens_value_text(reason), "Induced");
}

TEST(integers_convert_as_by_a_cast)
{
    const struct clrlens_value *first = clrlens_value_at(clrlens_value_find(fields, "Numbers"), 0);

    assert_true(clrlens_value_int(first) == -2 && clrlens_value_real(first) == -2);
    assert_true(clrlens_value_int(clrlens_value_find(fields, "Address")) == -1);
    assert_int_equal(clrlens_value_kind(clrlens_value_at(fields, 1)), CLRLENS_VALUE_UINT);
}

TEST(a_value_of_another_kind_gives_nothing)
{
    const struct clrlens_value *array = clrlens_value_find(fields, "Numbers");
    const struct clrlens_value *bytes = clrlens_value_at(fields, 3);

    assert_int_equal(clrlens_value_uint(clrlens_value_at(array, 1)), 0);
    assert_string_equal(clrlens_value_name(clrlens_value_at(array, 1)), "");
    assert_null(clrlens_value_at(array, 2));
    assert_null(clrlens_value_find(array, "Reason"));
    assert_null(clrlens_value_bytes(array));
    assert_null(clrlens_value_at(bytes, 0));
    assert_string_equal(clrlens_value_text(bytes), "");
}

TEST(a_missing_field_chains)
{
    const struct clrlens_value *missing = clrlens_value_find(fields, "reason");

    assert_int_equal(clrlens_value_kind(missing), CLRLENS_VALUE_NONE);
    assert_string_equal(clrlens_value_text(clrlens_value_at(missing, 0)), "");
    assert_int_equal(clrlens_value_count(clrlens_value_find(missing, "Inner")), 0);
}

RUN_TESTS(cmocka_unit_test(an_enumeration_has_a_number_and_a_name),
          cmocka_unit_test(integers_convert_as_by_a_cast),
          cmocka_unit_test(a_value_of_another_kind_gives_nothing),
          cmocka_unit_test(a_missing_field_chains))
