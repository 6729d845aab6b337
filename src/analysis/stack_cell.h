/* A stack as the cell of a table: whole for programs, and short for people. */
#pragma once

#include "model/frame.h"

#define ALL_FRAMES SIZE_MAX
#define FOLDED_FRAMES (SIZE_MAX - 1) /* as a limit of 0, but it goes on to the root */

/* Holds the latest cell. Zero-initialised, it is ready. */
struct stack_cell {
    VEC(struct value) items;
    struct arena labels;
};

void stack_cell_deinit(struct stack_cell *cell);

/*
 * Gives the first `limit` frames. A limit of 0 leaves the choice to it: then runs of frames that
 * are not the user's are folded, but for where they end and where the user's code enters them.
 */
MUST_USE struct error *stack_cell_fill(struct stack_cell *cell, const struct frame_table *frames,
                                       struct frame_stack stack, size_t limit, struct value *value);
