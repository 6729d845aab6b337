/* Events as they are: a row each, with the fields decoded and the stack named. */
#pragma once

#include "analysis/stack_index.h"
#include "model/table.h"
#include "symbols/symbolizer.h"

/* Set the first five, and leave the rest zero. It borrows them. */
struct event_rows {
    struct table *table;
    const struct catalog *catalog;
    const struct frame_table *frames;
    struct symbolizer *symbolizer; /* NULL leaves stacks out */
    struct stack_index *index;     /* if set, it adds the column stack_id */
    struct payload_decoder decoder;
    VEC(struct value) stack;
    VEC(struct value) frame_names; /* by the frame's id; null until it is met */
};

void event_rows_deinit(struct event_rows *rows);

/* Begins the table, which the caller ends. */
MUST_USE struct error *event_rows_begin(struct event_rows *rows);

/* Frames are named by what the symbolizer knows now. */
MUST_USE struct error *event_rows_add(struct event_rows *rows, const struct event *event);
