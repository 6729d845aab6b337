#include "support/test.h"

#include "base/input.h"

TEST(an_overrun_cursor_stays_overrun_and_says_where)
{
    struct cursor cursor = cursor_at_offset("\1\2\3", 3, 100);

    assert_int_equal(cursor_u16(&cursor), 0x201);
    assert_ok(cursor_check(&cursor, "header"));
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_fails(cursor_check(&cursor, "header"), "offset 103");
}

TEST(varuints_read_back_and_endless_ones_overrun)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};

    for (int bits = 0; bits < 64; bits++)
        buffer_varuint(&bytes, UINT64_MAX >> bits);
    buffer_repeat(&bytes, (char)0x80, 11);
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    for (int bits = 0; bits < 64; bits++)
        assert_int_equal(cursor_varuint(&cursor), UINT64_MAX >> bits);
    assert_false(cursor.overrun);
    cursor_varuint(&cursor);
    assert_true(cursor.overrun);
}

TEST(strings_without_an_end_overrun)
{
    struct cursor narrow = cursor_over("ab", 2);
    struct cursor wide = cursor_over("a\0\0", 3);
    size_t units;

    assert_string_equal(cursor_string(&narrow), "");
    cursor_utf16(&wide, &units);
    assert_true(narrow.overrun && wide.overrun && units == 0);
}

TEST(a_size_from_the_file_allocates_only_for_what_is_there)
{
    CLEANUP(input_deinit) struct input input = {0};
    struct cursor bytes;

    assert_ok(stream_from_memory("abcdef", 6, &input.stream));
    assert_ok(input_take(&input, 2, &bytes));
    assert_fails(input_take(&input, SIZE_MAX / 2, &bytes), "cut short at offset 6");
    assert_in_range(input.window.capacity, 1, 1 << 20);
    assert_ok(input_take(&input, 1, &bytes));
    assert_int_equal(cursor_u8(&bytes), 'c');
    assert_ok(input_seek(&input, 5));
    assert_ok(input_peek(&input, 100, &bytes));
    assert_int_equal(cursor_left(&bytes), 1);
}

RUN_TESTS(cmocka_unit_test(an_overrun_cursor_stays_overrun_and_says_where),
          cmocka_unit_test(varuints_read_back_and_endless_ones_overrun),
          cmocka_unit_test(strings_without_an_end_overrun),
          cmocka_unit_test(a_size_from_the_file_allocates_only_for_what_is_there))
