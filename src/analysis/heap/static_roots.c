#include "analysis/heap/static_roots.h"

#include "base/unicode.h"

enum {
    STATIC_IS_THREAD_LOCAL = 1 << 0
};

struct static_roots static_roots_in(const struct event *event)
{
    struct static_roots roots = {event_payload(event)};

    roots.left = cursor_u32(&roots.payload);
    cursor_take(&roots.payload, 8 + 2); /* AppDomainID, ClrInstanceID */
    return roots;
}

bool static_roots_next(struct static_roots *roots, struct buffer *text, struct static_root *root)
{
    struct cursor *payload = &roots->payload;
    size_t units;

    if (roots->left == 0)
        return false;
    roots->left--;
    root->id = cursor_u64(payload);
    root->address = cursor_u64(payload);
    root->value_type = cursor_u64(payload);
    root->is_thread_local = cursor_u32(payload) & STATIC_IS_THREAD_LOCAL;

    const uint8_t *field = cursor_utf16(payload, &units);
    if (payload->overrun)
        return false;
    buffer_clear(text);
    utf8_from_utf16(text, field, units);
    root->field = buffer_string(text);
    return true;
}
