#include "base/cursor.h"

#include <inttypes.h>

const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));

    if (!nul) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_take(cursor, (size_t)(nul - cursor->at) + 1);
}

const uint8_t *cursor_utf16(struct cursor *cursor, size_t *units)
{
    size_t available = cursor_left(cursor) / 2;

    for (*units = 0; *units < available; ++*units) {
        if (load_u16(cursor->at + 2 * *units) == 0)
            return cursor_take(cursor, 2 * (*units + 1));
    }
    *units = 0;
    cursor_fail(cursor);
    return cursor->end;
}

struct error *cursor_check(const struct cursor *cursor, const char *what)
{
    if (!cursor->overrun)
        return NULL;
    return error_new("damaged %s: its contents run past its end at offset %" PRIu64, what,
                     cursor->end_offset);
}
