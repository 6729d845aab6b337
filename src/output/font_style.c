#include "output/font_style.h"

static const char *const colors[] = {
    [STYLE_PLAIN] = "",         [STYLE_BOLD] = "\033[1m",     [STYLE_DIM] = "\033[2m",
    [STYLE_GRAPH] = "\033[36m", [STYLE_WARNING] = "\033[33m",
};

void font_style_begin(struct buffer *out, enum font_style style, bool has_color)
{
    buffer_puts(out, has_color ? colors[style] : "");
}

void font_style_end(struct buffer *out, enum font_style style, bool has_color)
{
    buffer_puts(out, has_color && style != STYLE_PLAIN ? "\033[0m" : "");
}
