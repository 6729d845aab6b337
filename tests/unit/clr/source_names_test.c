#include "clr/source_names.h"

#include "support/test.h"

struct spelling {
    const char *runtime, *source;
};

static void expect_method(const char *name, const char *signature, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    clr_append_source_method(&out, name, clr_method_result(signature));
    assert_string_equal(buffer_string(&out), expected);
}

TEST(methods_read_as_in_the_source)
{
    static const struct spelling methods[] = {
        {"Shop.Api.Checkout", "Shop.Api.Checkout"},
        {"Shop.Api.<Checkout>d__5.MoveNext", "Shop.Api.Checkout (async)"},
        {"Shop.Api.<Fetch>d__5<System.__Canon>.MoveNext", "Shop.Api.Fetch<T> (async)"},
        {"Program.<Main>$", "Program.Main"},
        {"Program.<<Main>$>d__0.MoveNext", "Program.Main (async)"},
        {"Program.<>c.<<Main>$>b__0_0", "Program.Main lambda"},
        {"Program.<>c.<<<Main>$>b__0_11>d.MoveNext", "Program.Main lambda #12 (async)"},
        {"Shop.Api.<>c__DisplayClass4_0.<Export>b__1", "Shop.Api.Export lambda #2"},
        {"Shop.Api.<>c__7<System.__Canon>.<Sort>b__7_0", "Shop.Api.Sort lambda"},
        {"Shop.Api.<Export>g__Quote|4_0", "Shop.Api.Export.Quote"},
        {"Shop.Api.<<Export>g__Send|4_1>d.MoveNext", "Shop.Api.Export.Send (async)"},
        {"Shop.Order..ctor", "Shop.Order constructor"},
        {"Shop.Order..cctor", "Shop.Order static constructor"},
        {"Shop.Order.<.ctor>b__2_0", "Shop.Order constructor lambda"},
        {"Shop.Order.<>c..cctor", "Shop.Order (closure) static constructor"},
        {"Shop.Api.<Rows>d__2.<>m__Finally1", "Shop.Api.Rows.Finally1"},
        {"Shop.<Api>F0A1B__Helper.Run", "Shop.Helper.Run"},
        {"Shop.Map<System.__Canon, System.Int32>.Add", "Shop.Map<T1, Int32>.Add"},
        {"Shop.Map<,>.Add", "Shop.Map<,>.Add"},
        {"Box<Shop.Pair<System.__Canon[], Shop.Api.<Run>d__1>>.Go",
         "Box<Pair<T1[], Api.Run (state machine)>>.Go"},
        {"Store<Functions<KeyComparer, RecordTriggers>, Allocator<Int32>>.Read", "Store<…>.Read"},
        {"dynamicClass.lambda_method79", "dynamicClass.lambda_method79"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
        expect_method(methods[i].runtime, "instance void  ()", methods[i].source);
    expect_method("Shop.Api.<Rows>d__2.MoveNext", "instance bool  ()", "Shop.Api.Rows (iterator)");
    expect_method("Shop.Api.<Rows>d__2.MoveNext", "", "Shop.Api.Rows");
    expect_method("Shop.Cursor.MoveNext", "instance bool  ()", "Shop.Cursor.MoveNext");
}

TEST(types_keep_the_namespaces_of_their_arguments)
{
    static const struct spelling types[] = {
        {"Shop.Map<System.String, Shop.Order[]>.Entry[]",
         "Shop.Map<System.String, Shop.Order[]>.Entry[]"},
        {"Shop.Api.<>c__DisplayClass4_0", "Shop.Api (closure)"},
        {"Box<Shop.Api.<Run>d__1>", "Box<Shop.Api.Run (state machine)>"},
        {"<>f__AnonymousType0<System.Int32>[]", "AnonymousType0<System.Int32>[]"},
        {"Shop.Cache.<Items>k__BackingField", "Shop.Cache.Items"},
        {"</b><i>[]", "</b><i>[]"},
        {"[unknown type]", "[unknown type]"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
        CLEANUP(buffer_deinit) struct buffer out = {0};
        clr_append_source_type(&out, types[i].runtime);
        assert_string_equal(buffer_string(&out), types[i].source);
    }
}

TEST(a_generators_types_are_known)
{
    assert_true(clr_is_generated_source("Generated.<RegexGenerator_g>F9C1__Email_0.Runner.Scan"));
    assert_false(clr_is_generated_source("Shop.<Api>F0A1B__Helper.Run"));
    assert_false(clr_is_generated_source("Shop.Api.<Log_g>d__1.MoveNext"));
}

TEST(any_text_is_safe)
{
    static const char *const parts[] = {"<", ">",   ".",   ",", "[",     "]",        "c",
                                        "d", "b__", "g__", "|", ".ctor", "MoveNext", "9"};
    uint64_t seed = 1;

    for (int round = 0; round < 20000; round++) {
        CLEANUP(buffer_deinit) struct buffer name = {0};
        CLEANUP(buffer_deinit) struct buffer out = {0};
        for (uint64_t i = random_below(&seed, 24); i > 0; i--)
            buffer_puts(&name, parts[random_below(&seed, ARRAY_SIZE(parts))]);
        clr_append_source_method(&out, buffer_string(&name), RESULT_OTHER);
        assert_true(out.size <= 8 * name.size);
    }
}

RUN_TESTS(cmocka_unit_test(methods_read_as_in_the_source),
          cmocka_unit_test(types_keep_the_namespaces_of_their_arguments),
          cmocka_unit_test(a_generators_types_are_known), cmocka_unit_test(any_text_is_safe))
