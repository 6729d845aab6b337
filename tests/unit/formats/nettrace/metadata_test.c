#include "support/test.h"
#include "support/trace_sketch.h"

/* Pieces of descriptions. A name has one letter; `size` is that of all that follows in the field.
 */
#define U32(byte) byte "\0\0\0"
#define WIDE(letter) letter "\0\0\0"
#define V4_FIELD(type, letter) U32(type) WIDE(letter)
#define V6_FIELD(size, letter, type) size "\0\1" letter type
#define NO_TAGS "\0\0"

struct example {
    const char *provider;
    uint32_t version;
    const char *details;
    size_t details_size;
    const char *payload;
    size_t size;
    const char *fields;
};

static void check(struct example example)
{
    CLEANUP(trace_sketch_deinit) struct trace_sketch sketch = trace_sketch_begin(example.version);
    CLEANUP(buffer_deinit) struct buffer line = {0};

    sketch_type(&sketch, 1, example.provider, "", example.details, example.details_size);
    sketch_event(&sketch, (struct sketched_event){
                              .sequence = 1, .payload = example.payload, .size = example.size});
    buffer_printf(&line, "0 77/0 EventID(1) %s\n", example.fields);
    assert_reads_as(&sketch, buffer_string(&line));
}

#define CHECK(version, details, payload, fields)                                                   \
    check((struct example){"App", version, BYTES(details), BYTES(payload), fields})

TEST(format_4_has_scalars_and_structs)
{
    CHECK(4, U32("\2") V4_FIELD("\x12", "s") U32("\1") U32("\1") V4_FIELD("\7", "x") WIDE("p"),
          "h\0i\0\0\0"
          "\xfe\xff",
          "{\"s\":\"hi\",\"p\":{\"x\":-2}}");
    CHECK(4, U32("\1") V4_FIELD("\xf", "d"), "\0\0\0\0\0\0\x29\x40", "{\"d\":12.5}");
}

TEST(format_5_adds_arrays_in_a_tag)
{
    CHECK(4,
          U32("\0") U32("\1") "\x63?" U32("\x14") "\2" U32("\1") U32("\x10") WIDE("a") U32("\x13")
              U32("\7"),
          "\2\0\1\0\2\0", "{\"a\":[1,2]}");
}

TEST(format_6_has_many_kinds_of_array)
{
    CHECK(6, "\2\0" V6_FIELD("\3", "v", "\x14") V6_FIELD("\6", "t", "\x16\x17\4\0") NO_TAGS,
          "\5ab\0\0", "{\"v\":-3,\"t\":\"ab\"}");
    CHECK(6, "\1\0" V6_FIELD("\7", "m", "\x13\x16\5\2\0") NO_TAGS, "\2\0\1\2\3\4",
          "{\"m\":[[1,2],[3,4]]}");
    CHECK(6, "\2\0" V6_FIELD("\4", "r", "\x18\x17") V6_FIELD("\4", "d", "\x19\x1a") NO_TAGS,
          "\4\0\2\0"
          "\xa\0\1\0"
          "ok\1",
          "{\"r\":\"ok\",\"d\":[true]}");
    check((struct example){"Universal.System", 6, BYTES("\1\0" V6_FIELD("\3", "n", "\x17") NO_TAGS),
                           BYTES("\2\0sh"), "{\"n\":\"sh\"}"});
}

#define TWO_BOOLS V4_FIELD("\3", "a") V4_FIELD("\3", "b")

TEST(bools_have_the_size_that_fits)
{
    CHECK(4, U32("\2") TWO_BOOLS, U32("\1") U32("\0"), "{\"a\":true,\"b\":false}");
    CHECK(4, U32("\2") TWO_BOOLS, "\1\0", "{\"a\":true,\"b\":false}");
    CHECK(4, U32("\3") TWO_BOOLS V4_FIELD("\x12", "s"), "\1\1t\0e\0x\0t\0\0\0",
          "{\"a\":true,\"b\":true,\"s\":\"text\"}");
}

TEST(bools_that_fit_in_both_sizes_stay_raw)
{
    CHECK(4, U32("\4") TWO_BOOLS V4_FIELD("\xb", "n") V4_FIELD("\x12", "s"),
          "\1\0"
          "\0\0\0\0\0\0\0\0"
          "a\0b\0c\0\0\0",
          "{\"RawBytes\":\"010000000000000000006100620063000000\"}");
}

TEST(the_one_struct_of_a_written_event_is_its_fields)
{
    CHECK(4, U32("\1") U32("\1") U32("\2") TWO_BOOLS "\0\0", "\0\1", "{\"a\":false,\"b\":true}");
}

TEST(a_nameless_field_among_others_goes_by_its_place)
{
    CHECK(4, U32("\2") V4_FIELD("\6", "a") U32("\6") "\0\0", "\1\2", "{\"a\":1,\"Field2\":2}");
}

TEST(what_is_not_understood_stays_raw)
{
    CHECK(4, U32("\1") V4_FIELD("\x63", "u"), "\1", "{\"RawBytes\":\"01\"}");
    CHECK(4, U32("\2") U32("\1") U32("\0") WIDE("p") V4_FIELD("\x12", "s"), "a\0\0\0",
          "{\"RawBytes\":\"61000000\"}");
    CHECK(4, "\xff\xff\xff\x7f" V4_FIELD("\6", "a"), "\1", "{\"RawBytes\":\"01\"}");
    CHECK(6,
          "\1\0" V6_FIELD("\x14", "a",
                          "\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\x13\5")
              NO_TAGS,
          "\0\0", "{\"RawBytes\":\"0000\"}");
}

RUN_TESTS(cmocka_unit_test(format_4_has_scalars_and_structs),
          cmocka_unit_test(format_5_adds_arrays_in_a_tag),
          cmocka_unit_test(format_6_has_many_kinds_of_array),
          cmocka_unit_test(bools_have_the_size_that_fits),
          cmocka_unit_test(bools_that_fit_in_both_sizes_stay_raw),
          cmocka_unit_test(the_one_struct_of_a_written_event_is_its_fields),
          cmocka_unit_test(a_nameless_field_among_others_goes_by_its_place),
          cmocka_unit_test(what_is_not_understood_stays_raw))
