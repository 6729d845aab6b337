#include "capture/backlog.h"

void *backlog_room(struct backlog *backlog, size_t size)
{
    struct buffer *bytes = &backlog->bytes;

    if (backlog->parsed > 0 && backlog->parsed >= backlog_size(backlog)) {
        bytes->size = backlog_size(backlog);
        memmove(bytes->data, bytes->data + TAKE_AND_RESET(backlog->parsed, 0), bytes->size);
    }
    return buffer_reserve(bytes, size) ? bytes->data + bytes->size : NULL;
}

struct error *backlog_read(struct backlog *backlog, bool has_ended, void *into, size_t capacity,
                           size_t *size)
{
    *size = MIN(capacity, backlog_size(backlog));
    if (*size == 0)
        return has_ended ? NULL : AGAIN;
    memcpy(into, backlog->bytes.data + backlog->parsed, *size);
    backlog->parsed += *size;
    return NULL;
}
