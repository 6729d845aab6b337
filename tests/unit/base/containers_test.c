#include "support/test.h"

#include "base/buffer.h"
#include "base/intern.h"

TEST(a_map_agrees_with_an_array_under_random_changes)
{
    enum {
        KEYS = 300
    };
    CLEANUP(map_deinit) struct map map = {0};
    uint64_t expected[KEYS] = {0};
    uint64_t seed = 1;

    for (uint64_t step = 1; step < 5000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        expected[key] = random_below(&seed, 3) ? step : 0;
        if (expected[key])
            assert_ok(map_put(&map, key << 32, step));
        else
            map_remove(&map, key << 32);

        size_t present = 0;
        for (key = 0; key < KEYS; key++) {
            assert_int_equal(map_get(&map, key << 32, 0), expected[key]);
            present += expected[key] != 0;
        }
        assert_int_equal(map.count, present);
    }
}

TEST(a_vec_grows_and_fills_with_zeroes)
{
    CLEANUP(vec_deinit) VEC(int) numbers = {0};
    int sum = 0;

    for (int i = 1; i <= 100; i++)
        assert_ok(vec_push(&numbers, i));
    assert_ok(vec_extend_to(&numbers, 1000));
    assert_ok(vec_extend_to(&numbers, 10));
    assert_ok(vec_append(&numbers, &(int){7}, 1));
    vec_for_each (number, &numbers)
        sum += *number;
    assert_int_equal(numbers.count, 1001);
    assert_int_equal(sum, 5057);
}

TEST(sizes_that_overflow_are_refused)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(buffer_deinit) struct buffer buffer = {0};

    assert_null(arena_array(&arena, SIZE_MAX / 2, 4));
    assert_null(arena_array(&arena, SIZE_MAX, 1));
    assert_false(buffer_reserve(&buffer, SIZE_MAX));
    assert_fails(buffer_check(&buffer), "out of memory");
}

TEST(equal_bytes_get_one_id_and_never_move)
{
    CLEANUP(interner_deinit) struct interner interner = {0};
    uint32_t id;

    assert_ok(intern_string(&interner, "", &id));
    const char *first = interner_get(&interner, id);
    for (uint32_t i = 0; i < 20000; i++) {
        uint32_t key = i % 10000;
        assert_ok(intern(&interner, &key, sizeof(key), &id));
        assert_int_equal(id, key + 1);
    }
    assert_ptr_equal(interner_get(&interner, 0), first);
    assert_false(interner_find(&interner, "absent", 6, &id));
}

TEST(printf_grows_the_buffer)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};

    buffer_decimal(&buffer, UINT64_MAX);
    assert_string_equal(buffer_string(&buffer), "18446744073709551615");
    buffer_printf(&buffer, "%5000s", "end");
    assert_int_equal(buffer.size, 5020);
    assert_string_equal(buffer_string(&buffer) + 5017, "end");
}

RUN_TESTS(cmocka_unit_test(a_map_agrees_with_an_array_under_random_changes),
          cmocka_unit_test(a_vec_grows_and_fills_with_zeroes),
          cmocka_unit_test(sizes_that_overflow_are_refused),
          cmocka_unit_test(equal_bytes_get_one_id_and_never_move),
          cmocka_unit_test(printf_grows_the_buffer))
