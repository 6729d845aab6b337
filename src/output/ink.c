#include "output/ink.h"

static const char *const colors[] = {
    [INK_PLAIN] = "",         [INK_BOLD] = "\033[1m",     [INK_DIM] = "\033[2m",
    [INK_GRAPH] = "\033[36m", [INK_WARNING] = "\033[33m",
};

void ink_begin(struct buffer *out, enum ink ink, bool has_color)
{
    buffer_puts(out, has_color ? colors[ink] : "");
}

void ink_end(struct buffer *out, enum ink ink, bool has_color)
{
    buffer_puts(out, has_color && ink != INK_PLAIN ? "\033[0m" : "");
}
