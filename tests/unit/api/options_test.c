/* Options from programs that were built against older and newer headers. */
#include <clrlens/clrlens.h>
#include <errno.h>
#include <string.h>

#include "support/test.h"

/* With good options, it gets as far as the file. */
static enum clrlens_code open_missing(const void *options)
{
    struct clrlens_trace *trace;
    struct clrlens_error *error = clrlens_trace_open("/missing/file", options, NULL, &trace);
    enum clrlens_code code = clrlens_error_code(error);

    assert_null(trace);
    assert_int_equal(clrlens_error_errno(error), code == CLRLENS_ERROR_FAILED ? ENOENT : 0);
    clrlens_error_free(error);
    return code;
}

TEST(none_are_the_defaults)
{
    assert_int_equal(open_missing(NULL), CLRLENS_ERROR_FAILED);
}

TEST(what_lies_past_an_older_struct_is_not_read)
{
    struct clrlens_open_options options = {.size = sizeof(options), .where = "( wrong"};

    assert_int_equal(open_missing(&options), CLRLENS_ERROR_INVALID);
    options.size = offsetof(struct clrlens_open_options, where);
    assert_int_equal(open_missing(&options), CLRLENS_ERROR_FAILED);

    CLEANUP(free_pointer) void *exact = malloc(options.size);
    assert_int_equal(open_missing(memcpy(exact, &options, options.size)), CLRLENS_ERROR_FAILED);
}

TEST(a_newer_struct_serves_unless_it_asks_for_something_new)
{
    struct {
        struct clrlens_open_options known;
        uint64_t later[2];
    } options = {{.size = sizeof(options)}};

    assert_int_equal(open_missing(&options), CLRLENS_ERROR_FAILED);
    options.later[1] = UINT64_C(1) << 63;
    assert_int_equal(open_missing(&options), CLRLENS_ERROR_INVALID);
}

TEST(a_size_that_no_struct_has_is_refused)
{
    const size_t sizes[] = {0, 4, 20, SIZE_MAX - 7};

    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
        assert_int_equal(open_missing(&(struct clrlens_open_options){sizes[i]}),
                         CLRLENS_ERROR_INVALID);
}

TEST(nothing_may_be_freed_and_success_may_be_asked_about)
{
    clrlens_error_free(NULL);
    clrlens_observer_free(NULL);
    clrlens_trace_close(NULL);
    clrlens_heap_free(NULL);
    clrlens_list_free(NULL);
    assert_int_equal(clrlens_error_code(NULL), CLRLENS_OK);
    assert_string_equal(clrlens_error_message(NULL), "");
    assert_string_equal(clrlens_error_hint(NULL), "");
}

RUN_TESTS(cmocka_unit_test(none_are_the_defaults),
          cmocka_unit_test(what_lies_past_an_older_struct_is_not_read),
          cmocka_unit_test(a_newer_struct_serves_unless_it_asks_for_something_new),
          cmocka_unit_test(a_size_that_no_struct_has_is_refused),
          cmocka_unit_test(nothing_may_be_freed_and_success_may_be_asked_about))
