#include "analysis/viewer/time_grid.h"

void time_grid_deinit(struct time_grid *grid)
{
    vec_deinit(&grid->cells);
    vec_deinit(&grid->latest);
}

static int compare_cells(const void *left, const void *right)
{
    const struct grid_cell *a = left, *b = right;

    return COMPARE(a->row, b->row) ?: COMPARE(a->slice, b->slice);
}

static void merge_cells(struct time_grid *grid)
{
    struct grid_cell *cells = grid->cells.items;
    size_t kept = 0;

    vec_sort(&grid->cells, compare_cells);
    vec_for_each (cell, &grid->cells) {
        if (kept > 0 && compare_cells(&cells[kept - 1], cell) == 0)
            cells[kept - 1].weight += cell->weight;
        else
            cells[kept++] = *cell;
    }
    grid->cells.count = kept;
    grid->latest.count = 0;
}

void time_grid_widen(struct time_grid *grid, unsigned doublings)
{
    grid->doublings += doublings;
    grid->first_slice >>= doublings;
    grid->last_slice >>= doublings;
    vec_for_each (cell, &grid->cells)
        cell->slice >>= doublings;
    merge_cells(grid);
}

void time_grid_renumber(struct time_grid *grid, const uint32_t *new_rows)
{
    vec_for_each (cell, &grid->cells)
        cell->row = new_rows[cell->row];
    merge_cells(grid);
}

/* Extends the grid to the time, and gives its slice. */
static int64_t reach(struct time_grid *grid, int64_t time)
{
    int64_t slice = (time / NARROWEST_SLICE - (time % NARROWEST_SLICE < 0)) >> grid->doublings;
    unsigned doublings = 0;

    grid->first_slice = grid->cells.count > 0 ? MIN(grid->first_slice, slice) : slice;
    grid->last_slice = grid->cells.count > 0 ? MAX(grid->last_slice, slice) : slice;
    while ((grid->last_slice >> doublings) - (grid->first_slice >> doublings) >= MAX_SLICES)
        doublings++;
    if (UNLIKELY(doublings > 0))
        time_grid_widen(grid, doublings);
    return slice >> doublings;
}

struct error *time_grid_add(struct time_grid *grid, uint32_t row, int64_t time, uint64_t weight)
{
    int64_t slice = reach(grid, time);

    TRY(vec_extend_to(&grid->latest, (size_t)row + 1));

    size_t *latest = &grid->latest.items[row];
    if (*latest == 0 || grid->cells.items[*latest - 1].slice != slice) {
        TRY(vec_push(&grid->cells, (struct grid_cell){slice, 0, row}));
        *latest = grid->cells.count;
    }
    grid->cells.items[*latest - 1].weight += weight;
    return NULL;
}
