/*
 * Weights summed by row and by slice of time. Nothing is ever dropped: to stay small it widens its
 * slices, or merges rows, so any run of whole slices has its exact total.
 */
#pragma once

#include "base/units.h"
#include "base/vec.h"

/* Slices are this times a power of two, and start at its multiples. */
#define NARROWEST_SLICE (125 * MICROSECOND)

enum {
    MAX_SLICES = 8192
};

struct grid_cell {
    int64_t slice;
    uint64_t weight;
    uint32_t row;
};

/* Zero-initialised, it is empty. */
struct time_grid {
    VEC(struct grid_cell) cells;
    VEC(size_t) latest; /* by row: one more than the index of the cell last added to */
    unsigned doublings;
    int64_t first_slice;
    int64_t last_slice;
};

void time_grid_deinit(struct time_grid *grid);

/* Rows are small numbers. It is fastest if each row's weights come in time order. */
MUST_USE struct error *time_grid_add(struct time_grid *grid, uint32_t row, int64_t time,
                                     uint64_t weight);

/* Both of these leave one cell for each row and slice, in that order. */
void time_grid_widen(struct time_grid *grid, unsigned doublings);
void time_grid_renumber(struct time_grid *grid, const uint32_t *new_rows);

static inline int64_t time_grid_width(const struct time_grid *grid)
{
    return NARROWEST_SLICE << grid->doublings;
}

static inline int64_t time_grid_slices(const struct time_grid *grid)
{
    return grid->last_slice - grid->first_slice + 1;
}
