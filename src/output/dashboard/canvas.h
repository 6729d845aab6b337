/* Lines of text within a width, a piece at a time. Whatever it is given stays text. */
#pragma once

#include "model/series.h"
#include "output/font_style.h"

/* Set the first three. */
struct canvas {
    struct buffer *out;
    size_t width;
    bool has_color;
    size_t column;
    size_t row;
    struct buffer scratch;
};

void canvas_deinit(struct canvas *canvas);

/* Takes `room` columns at most, and no more than the line has left. */
void canvas_text(struct canvas *canvas, enum font_style style, const char *text, size_t room);

/* The text ends at the column `end`. */
void canvas_right(struct canvas *canvas, enum font_style style, const char *text, size_t end);

void canvas_move(struct canvas *canvas, size_t column);

/* A bar for each of the latest values, the newest last, up to the column `end`. */
void canvas_sparkline(struct canvas *canvas, const struct series *series, size_t end);

/* A bar that takes this share, from 0 to 1, of the room up to the column `end`. */
void canvas_bar(struct canvas *canvas, double share, size_t end);

void canvas_end_line(struct canvas *canvas);

static inline size_t canvas_room(const struct canvas *canvas, size_t end)
{
    return excess(MIN(end, canvas->width), canvas->column);
}
