#include "support/test.h"

#include "base/unicode.h"

TEST(text_survives_utf16)
{
    CLEANUP(buffer_deinit) struct buffer utf16 = {0};
    CLEANUP(buffer_deinit) struct buffer utf8 = {0};

    utf16_from_utf8(&utf16, "aé語😀");
    assert_int_equal(utf16.size, 12);
    utf8_from_utf16(&utf8, utf16.data, 5);
    assert_string_equal(buffer_string(&utf8), "aé語😀");
}

TEST(what_is_not_valid_is_replaced)
{
    static const char *const invalid[] = {"\x80", "\xc0\x9b", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                                          "\xe2\x82"};
    CLEANUP(buffer_deinit) struct buffer utf8 = {0};

    for (size_t i = 0; i < ARRAY_SIZE(invalid); i++) {
        const char *at = invalid[i];
        assert_int_equal(utf8_next(&at, at + strlen(at)), REPLACEMENT_CHARACTER);
    }
    utf8_from_utf16(&utf8, (uint16_t[]){0xd83d, 'a', 0xde00}, 3);
    assert_string_equal(buffer_string(&utf8), "\ufffda\ufffd");
}

TEST(characters_have_their_width_in_a_terminal)
{
    static const uint32_t by_width[][3] = {
        {0x0301, 0x05b4, 0x0e31}, /* Latin, Hebrew and Thai marks */
        {'a', U'é', U'…'},
        {U'語', U'⌚', U'😀'},
    };

    for (unsigned width = 0; width < ARRAY_SIZE(by_width); width++) {
        for (size_t i = 0; i < ARRAY_SIZE(by_width[0]); i++)
            assert_int_equal(character_width(by_width[width][i]), width);
    }
}

RUN_TESTS(cmocka_unit_test(text_survives_utf16), cmocka_unit_test(what_is_not_valid_is_replaced),
          cmocka_unit_test(characters_have_their_width_in_a_terminal))
