#include "model/frame.h"

void frame_table_deinit(struct frame_table *table)
{
    interner_deinit(&table->strings);
    interner_deinit(&table->frames);
}

static struct error *share_string(struct frame_table *table, const char **string)
{
    uint32_t id;

    TRY(intern_string(&table->strings, *string ?: "", &id));
    *string = interner_get(&table->strings, id);
    return NULL;
}

struct error *frame_intern(struct frame_table *table, struct frame frame, uint32_t *id)
{
    _Static_assert(sizeof(frame) == 3 * sizeof(char *) + 8, "a key must have no padding");

    /* With their strings shared, equal frames have equal bytes. */
    TRY(share_string(table, &frame.name));
    TRY(share_string(table, &frame.module));
    TRY(share_string(table, &frame.file));
    return intern(&table->frames, &frame, sizeof(frame), id);
}
