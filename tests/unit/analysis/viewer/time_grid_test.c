#include "support/test.h"

#include "analysis/viewer/time_grid.h"

enum {
    WEIGHTS = 20000,
    ROWS = 5
};

/* Times run from before 0 to an hour, and not quite in order. */
static int64_t time_of(int64_t index)
{
    return index * 180 * MILLISECOND - index % 7 * SECOND - 3;
}

static void assert_cells_are_exact(const struct time_grid *grid, uint32_t rows)
{
    int64_t width = time_grid_width(grid);
    uint64_t total = 0;

    for (size_t i = 0; i < grid->cells.count; i++) {
        const struct grid_cell *cell = &grid->cells.items[i];
        uint64_t expected = 0;
        total += cell->weight;
        assert_true(cell->slice >= grid->first_slice && cell->slice <= grid->last_slice);
        if (i % 101 != 0)
            continue;
        for (int64_t index = cell->row; index < WEIGHTS; index += rows) {
            int64_t offset = time_of(index) - cell->slice * width;
            expected += offset >= 0 && offset < width ? (uint64_t)index : 0;
        }
        assert_int_equal(cell->weight, expected);
    }
    assert_int_equal(total, (uint64_t)WEIGHTS * (WEIGHTS - 1) / 2);
}

TEST(each_slice_keeps_its_exact_total)
{
    CLEANUP(time_grid_deinit) struct time_grid grid = {0};

    for (int64_t index = 0; index < WEIGHTS; index++)
        assert_ok(time_grid_add(&grid, index % ROWS, time_of(index), (uint64_t)index));
    assert_in_range(time_grid_slices(&grid), MAX_SLICES / 2, MAX_SLICES);

    time_grid_widen(&grid, 0);
    assert_cells_are_exact(&grid, ROWS);
    time_grid_widen(&grid, 3);
    assert_cells_are_exact(&grid, ROWS);
    time_grid_renumber(&grid, (const uint32_t[ROWS]){0});
    assert_cells_are_exact(&grid, 1);
    assert_true((int64_t)grid.cells.count <= time_grid_slices(&grid));
}

TEST(the_furthest_times_fit)
{
    CLEANUP(time_grid_deinit) struct time_grid grid = {0};

    assert_ok(time_grid_add(&grid, 0, INT64_MAX / 2, 1));
    assert_ok(time_grid_add(&grid, 0, -(INT64_MAX / 2), 1));
    assert_in_range(time_grid_slices(&grid), 2, MAX_SLICES);
}

RUN_TESTS(cmocka_unit_test(each_slice_keeps_its_exact_total),
          cmocka_unit_test(the_furthest_times_fit))
