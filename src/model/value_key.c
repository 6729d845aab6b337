#include "model/value_key.h"

static bool has_items(const struct value *value)
{
    return value->kind == VALUE_LIST || value->kind == VALUE_RECORD;
}

static bool has_bytes(const struct value *value)
{
    return value->kind == VALUE_TEXT || value->kind == VALUE_NAMED || value->kind == VALUE_BYTES;
}

/* Events differ in how they declare what is the same thing to a reader. */
static enum value_kind apparent_kind(const struct value *value)
{
    if (value->kind == VALUE_HEX || (value->kind == VALUE_INT && value->sint >= 0))
        return VALUE_UINT;
    return value->kind == VALUE_NAMED ? VALUE_TEXT : value->kind;
}

void value_append_key(struct buffer *key, const struct value *value)
{
    buffer_u8(key, (uint8_t)apparent_kind(value));
    buffer_u64(key, has_items(value) || has_bytes(value) ? value->count : value->uint);
    if (has_bytes(value))
        buffer_append(key, value->bytes, value->count);
    for (size_t i = 0; has_items(value) && i < value->count; i++)
        value_append_key(key, &value->items[i]);
}

int value_compare(const struct value *a, const struct value *b)
{
    size_t common = MIN(a->count, b->count);
    int order = COMPARE(apparent_kind(a), apparent_kind(b));

    if (order)
        return order;
    if (has_bytes(a) && common > 0)
        order = memcmp(a->bytes, b->bytes, common);
    for (size_t i = 0; has_items(a) && i < common && !order; i++)
        order = value_compare(&a->items[i], &b->items[i]);
    if (has_bytes(a) || has_items(a))
        return order ?: COMPARE(a->count, b->count);
    return a->kind == VALUE_REAL ? COMPARE(a->real, b->real) : COMPARE(a->uint, b->uint);
}

struct error *value_keep(struct arena *arena, struct value *value)
{
    struct value *items;

    if (has_bytes(value))
        TRY_ALLOC(value->bytes = arena_copy(arena, value->bytes, value->count));
    if (!has_items(value))
        return NULL;
    TRY_ALLOC(items = arena_copy(arena, value->items, value->count * sizeof(*items)));
    value->items = items;
    for (size_t i = 0; i < value->count; i++)
        TRY(value_keep(arena, &items[i]));
    return NULL;
}
