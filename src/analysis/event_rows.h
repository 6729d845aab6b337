/* Events as they are: a row each, with the fields decoded and the stack named. */
#pragma once

#include "analysis/stack_cell.h"
#include "analysis/stack_index.h"
#include "model/table.h"
#include "symbols/symbolizer.h"

/* Set the first six, and leave the rest zero. It borrows them. */
struct event_rows {
    struct table *table;
    const struct catalog *catalog;
    const struct frame_table *frames;
    struct symbolizer *symbolizer; /* NULL leaves stacks out */
    struct stack_index *index;     /* if set, it adds the column stack_id */
    size_t frame_limit;            /* for people; see stack_cell_fill() */
    struct payload_decoder decoder;
    struct stack_cell stack;
};

void event_rows_deinit(struct event_rows *rows);

/* Begins the table, which the caller ends. */
MUST_USE struct error *event_rows_begin(struct event_rows *rows);

/* Frames are named by what the symbolizer knows now. */
MUST_USE struct error *event_rows_add(struct event_rows *rows, const struct event *event);
