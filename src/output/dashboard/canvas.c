#include "output/dashboard/canvas.h"

#include <math.h>

#include "output/escape.h"
#include "output/text_layout.h"

/* A level that moves by less than this share of itself is not blown up to the whole height. */
#define LEAST_SPAN 0.1

/* Without the full block, so that the graphs of adjacent lines never touch. */
static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};

void canvas_deinit(struct canvas *canvas)
{
    canvas->out->failed |= canvas->scratch.failed;
    buffer_deinit(&canvas->scratch);
}

static void repeat(struct canvas *canvas, enum font_style style, const char *glyph, size_t count)
{
    font_style_begin(canvas->out, style, canvas->has_color);
    for (size_t i = 0; i < count; i++)
        buffer_puts(canvas->out, glyph);
    font_style_end(canvas->out, style, canvas->has_color);
    canvas->column += count;
}

void canvas_text(struct canvas *canvas, enum font_style style, const char *text, size_t room)
{
    room = MIN(room, canvas_room(canvas, canvas->width));
    if (room == 0 || !*text)
        return;
    buffer_clear(&canvas->scratch);
    escape_controls(&canvas->scratch, text, strlen(text), "");
    font_style_begin(canvas->out, style, canvas->has_color);
    size_t start = canvas->out->size;
    text_fit(canvas->out, buffer_string(&canvas->scratch), room);
    canvas->column += text_width(buffer_string(canvas->out) + start);
    font_style_end(canvas->out, style, canvas->has_color);
}

void canvas_move(struct canvas *canvas, size_t column)
{
    size_t gap = canvas_room(canvas, column);

    buffer_repeat(canvas->out, ' ', gap);
    canvas->column += gap;
}

void canvas_right(struct canvas *canvas, enum font_style style, const char *text, size_t end)
{
    size_t room = canvas_room(canvas, end);

    canvas_move(canvas, canvas->column + excess(room, text_width(text)));
    canvas_text(canvas, style, text, room);
}

/* An infinite value is a gap, or it would flatten all the others. */
static double finite_value(const struct series *series, size_t age)
{
    double value = series_value(series, age);

    return isfinite(value) ? value : NAN;
}

void canvas_sparkline(struct canvas *canvas, const struct series *series, size_t end)
{
    size_t length = MIN(canvas_room(canvas, end), SERIES_HISTORY);
    double low = series->kind == SERIES_COUNTER || series->measure == MEASURE_PERCENT ? 0 : NAN;
    double high = series->measure == MEASURE_PERCENT ? 1 : NAN;

    if (length == 0)
        return;
    for (size_t age = 0; age < length; age++) {
        low = fmin(low, finite_value(series, age));
        high = fmax(high, finite_value(series, age));
    }
    size_t highest = ARRAY_SIZE(bars) - 1;
    double span = fmax(high - low, LEAST_SPAN * fabs(high));

    /* A dotted track leads the eye from the value to a graph that is still short. */
    size_t known = MIN(series->count, length);
    repeat(canvas, STYLE_DIM, "·", length - known);
    font_style_begin(canvas->out, STYLE_GRAPH, canvas->has_color);
    for (size_t age = known; age-- > 0;) {
        double value = finite_value(series, age);
        double height = round((value - low) / span * (double)highest);
        buffer_puts(canvas->out, isnan(value) ? " " : bars[height > 0 ? (size_t)height : 0]);
    }
    font_style_end(canvas->out, STYLE_GRAPH, canvas->has_color);
    canvas->column += known;
}

void canvas_bar(struct canvas *canvas, double share, size_t end)
{
    repeat(canvas, STYLE_GRAPH, "■", (size_t)lround(share * (double)canvas_room(canvas, end)));
}

void canvas_end_line(struct canvas *canvas)
{
    buffer_putc(canvas->out, '\n');
    canvas->column = 0;
    canvas->row++;
}
