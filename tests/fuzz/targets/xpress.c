/* Two bytes of size, then an XPRESS stream. */
#include "formats/etl/xpress.h"

#include "support/fuzz.h"

/* With less input or less room, it must give a part of the same. */
static void require_part(struct cursor packed, size_t capacity, struct cursor whole)
{
    CLEANUP(free_pointer) uint8_t *part = malloc(MAX(capacity, 1));
    size_t size = xpress_decompress(packed, part, capacity);

    require(size <= MIN(capacity, cursor_left(&whole)) && memcmp(part, whole.at, size) == 0);
}

void fuzz(struct cursor input)
{
    size_t capacity = (size_t)cursor_u16(&input) * 2 + 1;
    CLEANUP(free_pointer) uint8_t *out = malloc(capacity);
    size_t size = xpress_decompress(input, out, capacity);

    require(size <= capacity);
    require_part(cursor_over(input.at, cursor_left(&input) / 2), capacity, cursor_over(out, size));
    require_part(input, size / 2, cursor_over(out, size));
}
