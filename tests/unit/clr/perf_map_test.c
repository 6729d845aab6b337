#include "clr/perf_map.h"

#include "support/test.h"

static void assert_method(const char *symbol, const char *name, const char *assembly)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    assert_true(clr_append_perf_map_method(&out, symbol));
    assert_string_equal(buffer_string(&out), name);
    assert_string_equal(out.data + strlen(name) + 1, assembly);
}

TEST(methods_read_as_in_csharp_whatever_their_tier)
{
    assert_method("void [Shop] Shop.Cart::.ctor()[QuickJitted]", "Shop.Cart..ctor", "Shop");
    assert_method("int32[] [Shop] Shop.Cart::Sizes(int32[])", "Shop.Cart.Sizes", "Shop");
    assert_method("instance class [System.Runtime]System.Uri [Shop.Core] "
                  "Shop.Cache`1+<Load>d__2[System.__Canon]::MoveNext(!0&)[OptimizedTier1]",
                  "Shop.Cache<System.__Canon>.<Load>d__2.MoveNext", "Shop.Core");
    assert_method("void [Shop] Shop.Bag::global::IAdd<(A,B)>.Add(method void *(int32))[Optimized]",
                  "Shop.Bag.global::IAdd<(A,B)>.Add", "Shop");
    assert_method("Line /* MT: 0x7f18 */ [Anonymously Hosted DynamicMethods Assembly] "
                  "dynamicClass::lambda_method6(object)[Optimized]",
                  "dynamicClass.lambda_method6", "Anonymously Hosted DynamicMethods Assembly");
}

TEST(other_symbols_are_no_methods)
{
    static const char *const symbols[] = {
        "",
        "read",
        "stub ReportStubBlock<MethodCallThunk>",
        "operator new[](unsigned long)",
        "void put<char [4] const&, std::string>(int)",
        "Heap::grow() [clone .cold]",
        "void [A] B::C)",
        "void [A] ",
    };
    CLEANUP(buffer_deinit) struct buffer out = {0};

    for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
        assert_false(clr_append_perf_map_method(&out, symbols[i]));
    assert_int_equal(out.size, 0);
}

RUN_TESTS(cmocka_unit_test(methods_read_as_in_csharp_whatever_their_tier),
          cmocka_unit_test(other_symbols_are_no_methods))
