#include "support/test.h"

#include "model/payload.h"
#include "output/json.h"

#define LAYOUT(...)                                                                                \
    ((struct layout){(const struct field[]){__VA_ARGS__},                                          \
                     ARRAY_SIZE(((const struct field[]){__VA_ARGS__}))})
#define BYTES(literal) cursor_over(literal, sizeof(literal) - 1)

enum trust {
    DECLARED,
    LOOSE_END,
    BUILT_IN
};

static void decode_to_json(enum trust trust, struct layout layout, struct cursor payload,
                           struct buffer *json)
{
    CLEANUP(payload_decoder_deinit) struct payload_decoder decoder = {0};
    struct event_type type = {
        .layout = layout, .is_built_in = trust == BUILT_IN, .has_loose_end = trust == LOOSE_END};
    struct event event = {
        .type = &type,
        .payload = payload.at,
        .size = cursor_left(&payload),
        .pointer_size = 4,
    };
    struct value record;

    assert_ok(payload_decode(&decoder, &event, &record));
    json_value(json, &record);
}

static void assert_decodes(enum trust trust, struct layout layout, struct cursor payload,
                           const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer json = {0};

    decode_to_json(trust, layout, payload, &json);
    assert_string_equal(buffer_string(&json), expected);
}

TEST(scalars_decode)
{
    assert_decodes(DECLARED, LAYOUT({"i", FIELD_I16}, {"p", FIELD_POINTER}, {"s", FIELD_STRING16}),
                   BYTES("\xfe\xff\1\1\0\0h\0\xe9\0\0\0"), "{\"i\":-2,\"p\":257,\"s\":\"hé\"}");
    assert_decodes(DECLARED, LAYOUT({"g", FIELD_GUID}),
                   BYTES("\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17"),
                   "{\"g\":\"03020100-0504-0706-0809-0a0b0c0d0e0f\"}");
    assert_decodes(DECLARED, LAYOUT({"t", FIELD_FILETIME}),
                   BYTES("\x01\x80\x3e\xd5\xde\xb1\x9d\x01"),
                   "{\"t\":\"1970-01-01T00:00:00.0000001Z\"}");
}

TEST(enumerations_go_by_name_where_they_have_one)
{
    static const struct enumerator items[] = {{1, "A"}, {2, "B"}};
    static const struct enumeration kinds = {items, 2, false};
    static const struct enumeration flags = {items, 2, true};

    assert_decodes(DECLARED, LAYOUT({"e", FIELD_U8, REPEAT_TO_END, .enumeration = &kinds}),
                   BYTES("\2\3"), "{\"e\":[\"B\",3]}");
    assert_decodes(DECLARED, LAYOUT({"f", FIELD_U8, REPEAT_TO_END, .enumeration = &flags}),
                   BYTES("\3\11\0"), "{\"f\":[\"A|B\",\"A|0x8\",0]}");
}

TEST(arrays_decode_however_they_are_counted)
{
    struct layout point = LAYOUT({"x", FIELD_U8}, {"y", FIELD_U8});

    assert_decodes(
        DECLARED,
        LAYOUT({"n", FIELD_U8}, {"a", FIELD_STRUCT, REPEAT_BY_FIELD, 0, .members = point}),
        BYTES("\2\1\2\3\4"), "{\"n\":2,\"a\":[{\"x\":1,\"y\":2},{\"x\":3,\"y\":4}]}");
    assert_decodes(DECLARED,
                   LAYOUT({"c", FIELD_CHAR8, REPEAT_FIXED, 4}, {"b", FIELD_BYTE, REPEAT_COUNTED}),
                   BYTES("ok\0\0\2\0\xab\xcd"), "{\"c\":\"ok\",\"b\":\"abcd\"}");
    assert_decodes(DECLARED, LAYOUT({"r", FIELD_U16, REPEAT_RELATIVE}, {"z", FIELD_U8}),
                   BYTES("\1\0\4\0\11\5\0\6\0"), "{\"r\":[5,6],\"z\":9}");
}

TEST(what_does_not_fit_is_raw_bytes)
{
    struct layout layout = LAYOUT({"a", FIELD_U8}, {"b", FIELD_U16});

    assert_decodes(BUILT_IN, layout, BYTES("\1\2"), "{\"a\":1,\"RawBytes\":\"02\"}");
    assert_decodes(BUILT_IN, layout, BYTES("\1\2\0\3"), "{\"a\":1,\"b\":2,\"RawBytes\":\"03\"}");
    assert_decodes(DECLARED, layout, BYTES("\1\2"), "{\"RawBytes\":\"0102\"}");
    assert_decodes(DECLARED, layout, BYTES("\1\2\0\3"), "{\"RawBytes\":\"01020003\"}");
}

TEST(a_loose_end_takes_extra_bytes_and_an_unended_string_but_no_less)
{
    struct layout wide = LAYOUT({"a", FIELD_U16}, {"s", FIELD_STRING16});
    struct layout narrow = LAYOUT({"a", FIELD_U8}, {"s", FIELD_STRING8});

    assert_decodes(LOOSE_END, wide, BYTES("\1\0x\0\0\0\7"),
                   "{\"a\":1,\"s\":\"x\",\"RawBytes\":\"07\"}");
    assert_decodes(LOOSE_END, wide, BYTES("\1\0x\0"), "{\"a\":1,\"s\":\"x\"}");
    assert_decodes(LOOSE_END, narrow, BYTES("\1xy"), "{\"a\":1,\"s\":\"xy\"}");
    assert_decodes(LOOSE_END, narrow, BYTES("\1"), "{\"a\":1,\"s\":\"\"}");
    assert_decodes(LOOSE_END, wide, BYTES("\1\0x"), "{\"RawBytes\":\"010078\"}");
    assert_decodes(LOOSE_END, wide, BYTES("\1"), "{\"RawBytes\":\"01\"}");
    assert_decodes(LOOSE_END, LAYOUT({"s", FIELD_STRING8}, {"a", FIELD_U8}), BYTES("xy"),
                   "{\"RawBytes\":\"7879\"}");
    assert_decodes(DECLARED, narrow, BYTES("\1xy"), "{\"RawBytes\":\"017879\"}");
}

TEST(a_few_bytes_cannot_make_endless_values)
{
    assert_decodes(DECLARED, LAYOUT({"n", FIELD_U32}, {"a", FIELD_STRUCT, REPEAT_BY_FIELD, 0}),
                   BYTES("\xff\xff\xff\xff"), "{\"RawBytes\":\"ffffffff\"}");
    assert_decodes(DECLARED, LAYOUT({"a", FIELD_STRUCT, REPEAT_TO_END}), BYTES("\1"),
                   "{\"RawBytes\":\"01\"}");
}

TEST(any_layout_decodes_any_bytes)
{
    uint64_t seed = 7;

    for (int round = 0; round < 3000; round++) {
        CLEANUP(buffer_deinit) struct buffer json = {0};
        struct field fields[6];
        uint8_t bytes[40];
        for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
            fields[i] = (struct field){.name = "f", .members = {fields + 4, i < 4 ? 2 : 0}};
            fields[i].type = random_below(&seed, LAST_FIELD_TYPE + 1);
            fields[i].repeat = random_below(&seed, REPEAT_TO_END + 1);
            fields[i].count = random_below(&seed, 4);
        }
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = random_below(&seed, 2) ? 0 : random_below(&seed, i % 3 ? 8 : 256);
        decode_to_json(round % 2 ? BUILT_IN : LOOSE_END, (struct layout){fields, 4},
                       cursor_over(bytes, sizeof(bytes)), &json);
        assert_true(json.size > 2);
    }
}

RUN_TESTS(cmocka_unit_test(scalars_decode),
          cmocka_unit_test(enumerations_go_by_name_where_they_have_one),
          cmocka_unit_test(arrays_decode_however_they_are_counted),
          cmocka_unit_test(what_does_not_fit_is_raw_bytes),
          cmocka_unit_test(a_loose_end_takes_extra_bytes_and_an_unended_string_but_no_less),
          cmocka_unit_test(a_few_bytes_cannot_make_endless_values),
          cmocka_unit_test(any_layout_decodes_any_bytes))
