/* Numbers the distinct stacks of events, and lists their frames. Names must be known by then. */
#pragma once

#include "model/table.h"
#include "symbols/symbolizer.h"

/* Set the first two, and leave the rest zero. Without a symbolizer, no event has a stack. */
struct stack_index {
    struct symbolizer *symbolizer;
    const struct frame_table *frames;
    struct interner stacks; /* of frame ids */
    VEC(uint32_t) numbers;  /* by site; 0 until it is met */
};

void stack_index_deinit(struct stack_index *index);

/* The same number, from 1, for the same frames wherever their code lay; null without a stack. */
MUST_USE struct error *stack_index_number(struct stack_index *index, const struct event *event,
                                          struct value *number);

/* The table "frames": a row for each frame of each stack so far. */
MUST_USE struct error *stack_index_write(const struct stack_index *index, struct table *table);
