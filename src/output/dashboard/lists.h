/* The lists of the dashboard. Each is drawn whole, and a viewport keeps the lines that are seen. */
#pragma once

#include "output/dashboard/canvas.h"
#include "output/dashboard/dashboard.h"

enum {
    GAP = 2,
    VALUE_WIDTH = 11,
};

/* With a `height` of 0 it only counts the lines. */
struct viewport {
    struct canvas *canvas;
    size_t first;
    size_t height;
    size_t line_count;
};

void draw_counters(struct viewport *viewport, const struct counter_list *counters);

/* The heading is one line, which does not scroll. */
void draw_allocators_heading(struct canvas *canvas, const struct allocator_list *allocators);
void draw_allocators(struct viewport *viewport, const struct allocator_list *allocators);
