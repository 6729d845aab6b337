#include "base/packed.h"

#include "support/test.h"

TEST(items_survive_every_widening_and_their_neighbours_changing)
{
    CLEANUP(packed_deinit) struct packed array = {0};
    uint64_t values[640];
    uint64_t seed = 1;

    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        values[i] = (UINT64_C(1) << i / 10) | random_below(&seed, 2);
        assert_ok(packed_push(&array, values[i]));
        assert_int_equal(array.width, i / 80 + 1);

        size_t changed = random_below(&seed, i + 1);
        values[changed] = values[random_below(&seed, i + 1)];
        packed_set(&array, changed, values[changed]);
        for (size_t j = 0; j <= i; j++)
            assert_int_equal(packed_get(&array, j), values[j]);
    }
}

RUN_TESTS(cmocka_unit_test(items_survive_every_widening_and_their_neighbours_changing))
