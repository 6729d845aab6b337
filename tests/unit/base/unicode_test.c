#include "support/test.h"

#include <utf8proc.h>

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

TEST(every_character_is_coded_as_utf8proc_codes_it)
{
    CLEANUP(buffer_deinit) struct buffer ours = {0};

    for (int32_t code = 0; code <= 0x110000; code++) {
        int32_t character = utf8proc_codepoint_valid(code) ? code : REPLACEMENT_CHARACTER;
        uint8_t theirs[4];
        buffer_clear(&ours);
        utf8_append(&ours, (uint32_t)code);
        assert_int_equal(ours.size, utf8proc_encode_char(character, theirs));
        assert_memory_equal(ours.data, theirs, ours.size);
        const char *at = ours.data;
        assert_int_equal(utf8_next(&at, at + ours.size), character);
    }
}

TEST(any_bytes_are_decoded_as_utf8proc_decodes_them)
{
    for (uint32_t pair = 0; pair <= UINT16_MAX; pair++) {
        const uint8_t bytes[] = {(uint8_t)(pair >> 8), (uint8_t)pair, 0x80, 0xbf};
        for (size_t size = 1; size <= sizeof(bytes); size++) {
            const char *at = (const char *)bytes;
            int32_t theirs;
            ssize_t taken = utf8proc_iterate(bytes, (ssize_t)size, &theirs);
            assert_int_equal(utf8_next(&at, at + size), taken > 0 ? theirs : REPLACEMENT_CHARACTER);
            assert_int_equal(at - (const char *)bytes, MAX(taken, 1));
        }
    }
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
          cmocka_unit_test(every_character_is_coded_as_utf8proc_codes_it),
          cmocka_unit_test(any_bytes_are_decoded_as_utf8proc_decodes_them),
          cmocka_unit_test(characters_have_their_width_in_a_terminal))
