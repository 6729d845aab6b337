#include "capture/perf/tracefs.h"

#include "support/test.h"

static const char description[] =
    "name: sys_enter_example\n"
    "ID: 77\n"
    "format:\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\n"
    "\tfield:int flags;\toffset:8;\tsize:4;\tsigned:1;\n"
    "\tfield:__data_loc char[] name;\toffset:12;\tsize:4;\tsigned:0;\n"
    "\tfield:long ret;\toffset:16;\tsize:8;\tsigned:1;\n";

static struct tracepoint_field field(const char *name)
{
    CLEANUP(buffer_deinit) struct buffer format = {0};

    buffer_puts(&format, description);
    assert_int_equal(tracepoint_id(&format), 77);
    return tracepoint_field(&format, name);
}

TEST(fields_are_found_by_their_whole_name)
{
    assert_int_equal(field("flags").offset, 8);
    assert_int_equal(field("ret").size, 8);
    assert_int_equal(field("lags").size, 0);
    assert_int_equal(field("filename").size, 0);
}

TEST(a_record_is_read_as_far_as_it_goes)
{
    struct {
        int64_t common;
        int32_t flags;
        uint16_t name_offset, name_size;
        int64_t result;
        char name[8];
    } record = {0, -5, 24, 5, -2, "/etc"};
    struct cursor whole = cursor_over(&record, sizeof(record));
    struct cursor cut = cursor_over(&record, 20);

    assert_int_equal(tracepoint_integer(whole, field("flags")), -5);
    assert_int_equal(tracepoint_integer(whole, field("ret")), -2);
    assert_string_equal(tracepoint_string(whole, field("name")), "/etc");
    assert_string_equal(tracepoint_string(whole, field("filename")), "");
    assert_int_equal(tracepoint_integer(cut, field("ret")), 0);
    assert_string_equal(tracepoint_string(cut, field("name")), "");
}

RUN_TESTS(cmocka_unit_test(fields_are_found_by_their_whole_name),
          cmocka_unit_test(a_record_is_read_as_far_as_it_goes))
