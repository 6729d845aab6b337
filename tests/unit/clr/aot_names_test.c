#include "clr/aot_names.h"

#include "clr/perf_map.h"
#include "support/test.h"

struct spelling {
    const char *symbol, *name, *assembly;
};

TEST(methods_get_their_names_back)
{
    static const struct spelling methods[] = {
        {"my_shop_Depot__Main", "Depot.Main", "my-shop"},
        {"my_shop_Shop_Cart___ctor_0", "Shop.Cart..ctor", "my-shop"},
        {"my_shop_Program___Main__", "Program.<Main>$", "my-shop"},
        {"my_shop_Program___c____Main___b__0_3", "Program.<>c.<<Main>$>b__0_3", "my-shop"},
        {"my_shop_Program___c____Main___b__0_3_d__MoveNext",
         "Program.<>c.<<<Main>$>b__0_3>d.MoveNext", "my-shop"},
        {"Shop_Data_Shop_Data_Store__Load_d__4__MoveNext", "Shop.Data.Store.<Load>d__4.MoveNext",
         "Shop.Data"},
        {"my_shop_Api___Export_g__Quote_4_0", "Api.<Export>g__Quote", "my-shop"},
        {"S_P_CoreLib_System_Collections_Generic_Dictionary_2<System___Canon__Int32>__Add",
         "System.Collections.Generic.Dictionary<System.__Canon, System.Int32>.Add",
         "System.Private.CoreLib"},
        {"String__Concat_5", "System.String.Concat", "System.Private.CoreLib"},
    };

    for (const struct spelling *each = methods; each < methods + ARRAY_SIZE(methods); each++) {
        CLEANUP(buffer_deinit) struct buffer entry = {0};
        CLEANUP(buffer_deinit) struct buffer name = {0};
        assert_true(clr_append_aot_method(&entry, each->symbol, "my-shop"));
        assert_true(clr_append_perf_map_method(&name, buffer_string(&entry)));
        assert_string_equal(buffer_string(&name), each->name);
        assert_string_equal(strchr(name.data, '\0') + 1, each->assembly);
    }
}

TEST(types_get_their_names_back)
{
    static const struct spelling types[] = {
        {"_ZTV10Shop_Crate", "Crate", "Shop"},
        {"_ZTV14__Array<UInt8>", "System.Byte[]", "System.Private.CoreLib"},
        {"_ZTV24__Array<Shop_Shop_Order>", "Shop.Order[]", "Shop"},
        {"_ZTV9Boxed_S_P_CoreLib_System_ValueTuple_2<String____Array<Shop_Crate>>",
         "System.ValueTuple<System.String, Crate[]>", "System.Private.CoreLib"},
        {"_ZTV9S_P_CoreLib_System_Box_2<Bool__Shop_Api__Run_d__1>",
         "System.Box<System.Boolean, Api.<Run>d__1>", "System.Private.CoreLib"},
        {"_ZTV9Shop_Api___c__DisplayClass4_0", "Api.<>c__DisplayClass4_0", "Shop"},
    };

    for (const struct spelling *each = types; each < types + ARRAY_SIZE(types); each++) {
        CLEANUP(buffer_deinit) struct buffer name = {0};
        CLEANUP(buffer_deinit) struct buffer assembly = {0};
        assert_true(clr_append_aot_type(&name, &assembly, each->symbol, "Shop"));
        assert_string_equal(buffer_string(&name), each->name);
        assert_string_equal(buffer_string(&assembly), each->assembly);
    }
}

TEST(other_symbols_are_refused_and_any_is_safe)
{
    static const char *const parts[] = {"_", "__", "<", ">",    "_d", "___c", "S_P_",   "A",
                                        "1", "_F", "a", "_b__", "_g", "Shop", "__Array"};
    CLEANUP(buffer_deinit) struct buffer out = {0};
    uint64_t seed = 1;

    assert_false(clr_append_aot_method(&out, "RhpNewFast", "Shop"));
    assert_false(clr_append_aot_method(&out, "__GetGCStaticBase_Shop_Depot", "Shop"));
    assert_false(clr_append_aot_type(&out, &out, "_ZTVN3WKS6GCHeapE", "Shop"));
    assert_int_equal(out.size, 0);
    for (int round = 0; round < 20000; round++) {
        CLEANUP(buffer_deinit) struct buffer symbol = {0};
        buffer_puts(&symbol, "_ZTV1");
        for (uint64_t i = random_below(&seed, 20); i > 0; i--)
            buffer_puts(&symbol, parts[random_below(&seed, ARRAY_SIZE(parts))]);
        buffer_clear(&out);
        clr_append_aot_type(&out, &out, buffer_string(&symbol), "Shop");
        clr_append_aot_method(&out, buffer_string(&symbol) + strlen("_ZTV1"), "Shop");
        assert_true(out.size <= 100 + 20 * symbol.size);
    }
}

RUN_TESTS(cmocka_unit_test(methods_get_their_names_back),
          cmocka_unit_test(types_get_their_names_back),
          cmocka_unit_test(other_symbols_are_refused_and_any_is_safe))
