#include "clr/names.h"

#include "support/test.h"

static void assert_reads_as(const char *name, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    buffer_puts(&text, "#");
    clr_append_type_name(&text, name);
    assert_string_equal(buffer_string(&text) + 1, expected);
    buffer_clear(&text);
    clr_append_type_name(&text, expected);
    assert_string_equal(buffer_string(&text), expected);
}

static void assert_stays(const char *name)
{
    assert_reads_as(name, name);
}

TEST(plain_types_arrays_and_pointers_stay)
{
    assert_stays("Program");
    assert_stays("System.Byte[]");
    assert_stays("System.Double[,,][]");
    assert_stays("System.Int32[*]");
    assert_stays("System.Char*[]&");
    assert_stays("Größe.型");
}

TEST(arguments_stand_in_angle_brackets)
{
    assert_reads_as("S.List`1[S.String]", "S.List<S.String>");
    assert_reads_as("Map`2[Key[,],List`1[Byte[]]][]", "Map<Key[,], List<Byte[]>>[]");
    assert_reads_as("Map`2", "Map<,>");
    assert_reads_as("List`1+Enumerator[]", "List<>.Enumerator[]");
}

TEST(each_level_of_a_nested_type_gets_its_own_arguments)
{
    assert_reads_as("App.Outer+Inner", "App.Outer.Inner");
    assert_reads_as("Map`2+Entry[K,V][]", "Map<K, V>.Entry[]");
    assert_reads_as("A`1+B+C`2[X,Y+Z,W]", "A<X>.B.C<Y.Z, W>");
    assert_reads_as("Map`2+Entry<K,List`1<V>>[]", "Map<K, List<V>>.Entry[]");
    assert_reads_as("A`1+B`1<List`1<X>,Y+<>c[]>[,]", "A<List<X>>.B<Y.<>c[]>[,]");
}

TEST(a_nested_type_without_its_outer_ones_keeps_all_arguments)
{
    assert_reads_as("Entry[K,V][]", "Entry<K, V>[]");
    assert_reads_as("Box`1[Result,Machine]", "Box<Result, Machine>");
}

TEST(assemblies_are_left_out)
{
    assert_reads_as("S.String, mscorlib, Version=4.0.0.0", "S.String");
    assert_reads_as("Map`2[[K[], Lib, Culture=neutral],[List`1[[V, Lib]], Lib]], Lib",
                    "Map<K[], List<V>>");
}

TEST(names_that_the_compiler_made_up_survive)
{
    assert_reads_as("Program+<>c__DisplayClass1_0", "Program.<>c__DisplayClass1_0");
    assert_reads_as("Box`1[Program+<<Main>b__0>d]", "Box<Program.<<Main>b__0>d>");
    assert_reads_as("<>f__AnonymousType0`2[A,B]", "<>f__AnonymousType0<A, B>");
    assert_reads_as("Map`2+<IMap<K\\,V>-Keys>d__5[A,B]", "Map<A, B>.<IMap<K\\,V>-Keys>d__5");
}

TEST(the_names_in_a_gcdump_become_ours)
{
    assert_reads_as("Entry<K,Action<V[,],W>>[]", "Entry<K, Action<V[,], W>>[]");
    assert_reads_as("[]c__DisplayClass2_0<A,B>", "<>c__DisplayClass2_0<A, B>");
    assert_reads_as("Box<App.Program+[]c>", "Box<App.Program.<>c>");
}

TEST(what_is_no_type_name_stays)
{
    assert_stays("");
    assert_stays("[static var Program+Inner.cache]");
    assert_stays("List`1[System.Str");
    assert_stays("List`1[A]]");
    assert_stays("List`99999999999999");
    assert_stays("operator+ <");
}

TEST(nesting_is_bounded)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    for (int i = 0; i < 100000; i++)
        buffer_puts(&name, "A`1[");
    buffer_putc(&name, 'B');
    buffer_repeat(&name, ']', 100000);
    assert_stays(buffer_string(&name));
}

TEST(a_second_conversion_changes_nothing)
{
    static const char *const pieces[] = {"A", "b",  "`1", "`2", "`",  "[", "[",   "]",
                                         "]", "[]", ",",  ", ", " ",  "<", ">",   "<>",
                                         "+", ".",  "*",  "&",  "\\", "7", "\xff"};
    CLEANUP(buffer_deinit) struct buffer name = {0};
    CLEANUP(buffer_deinit) struct buffer converted = {0};
    uint64_t seed = 1;

    for (int round = 0; round < 200000; round++) {
        buffer_clear(&name);
        buffer_clear(&converted);
        for (uint64_t left = random_below(&seed, 12); left > 0; left--)
            buffer_puts(&name, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
        clr_append_type_name(&converted, buffer_string(&name));
        assert_stays(buffer_string(&converted));
    }
}

static void assert_method(const char *type, const char *method, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    clr_append_method_name(&text, type, method);
    assert_string_equal(buffer_string(&text), expected);
}

TEST(a_method_follows_its_type)
{
    assert_method("S.List`1[S.__Canon]", "Add", "S.List<S.__Canon>.Add");
    assert_method("App.Program+<>c", ".ctor", "App.Program.<>c..ctor");
    assert_method("", "stub", "stub");
}

RUN_TESTS(cmocka_unit_test(plain_types_arrays_and_pointers_stay),
          cmocka_unit_test(arguments_stand_in_angle_brackets),
          cmocka_unit_test(each_level_of_a_nested_type_gets_its_own_arguments),
          cmocka_unit_test(a_nested_type_without_its_outer_ones_keeps_all_arguments),
          cmocka_unit_test(assemblies_are_left_out),
          cmocka_unit_test(names_that_the_compiler_made_up_survive),
          cmocka_unit_test(the_names_in_a_gcdump_become_ours),
          cmocka_unit_test(what_is_no_type_name_stays), cmocka_unit_test(nesting_is_bounded),
          cmocka_unit_test(a_second_conversion_changes_nothing),
          cmocka_unit_test(a_method_follows_its_type))
