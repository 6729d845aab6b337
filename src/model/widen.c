#include "model/widen.h"

enum {
    NARROW = 4,
    WIDE = 8,
    MAX_FIELDS = 256,
    SID_AUTHORITY_SIZE = 6, /* after a revision and the count of 32-bit numbers that follow it */
};

struct widening {
    struct cursor from;
    struct buffer *to;
};

static void widen_struct(struct widening *widening, const struct layout *layout, bool may_end);

/* 0 unless it is the same in every event. */
static size_t fixed_size(enum field_type type)
{
    static const uint8_t sizes[LAST_FIELD_TYPE + 1] = {
        [FIELD_I8] = 1,          [FIELD_I16] = 2,
        [FIELD_I32] = 4,         [FIELD_I64] = 8,
        [FIELD_U8] = 1,          [FIELD_U16] = 2,
        [FIELD_U32] = 4,         [FIELD_U64] = 8,
        [FIELD_F32] = 4,         [FIELD_F64] = 8,
        [FIELD_BOOL8] = 1,       [FIELD_BOOL32] = 4,
        [FIELD_GUID] = 16,       [FIELD_FILETIME] = 8,
        [FIELD_SYSTEMTIME] = 16, [FIELD_BYTE] = 1,
        [FIELD_CHAR8] = 1,       [FIELD_CHAR16] = 2,
        [FIELD_PORT] = 2,        [FIELD_IPV4] = 4,
        [FIELD_IPV6_BYTE] = 1,   [FIELD_SOCKADDR_BYTE] = 1,
    };

    return sizes[type];
}

/* Returns the element's value, if it is one that can count an array. */
static uint64_t copy_element(struct widening *widening, enum field_type type)
{
    struct cursor *from = &widening->from;
    const uint8_t *start = from->at;
    uint64_t number = 0;
    size_t units;

    if (type == FIELD_VARINT || type == FIELD_VARUINT)
        number = cursor_varuint(from);
    else if (type == FIELD_STRING8)
        cursor_string(from);
    else if (type == FIELD_STRING16)
        cursor_utf16(from, &units);
    else if (type == FIELD_SID)
        cursor_take(from, SID_AUTHORITY_SIZE + sizeof(uint32_t) * (cursor_u16(from) >> 8));
    else if (cursor_take(from, fixed_size(type)))
        memcpy(&number, start, MIN(fixed_size(type), sizeof(number)));
    buffer_append(widening->to, start, (size_t)(from->at - start));
    return number;
}

static uint64_t widen_element(struct widening *widening, const struct field *field)
{
    if (field->type == FIELD_STRUCT) {
        const uint8_t *before = widening->from.at;
        widen_struct(widening, &field->members, false);
        if (widening->from.at == before) /* no byte would pay for any number of these */
            cursor_fail(&widening->from);
        return 0;
    }
    if (field->type != FIELD_POINTER && field->type != FIELD_SIZE)
        return copy_element(widening, field->type);

    uint64_t pointer = cursor_u32(&widening->from);
    buffer_u64(widening->to, pointer);
    return pointer;
}

static void widen_array(struct widening *widening, const struct field *field, uint64_t count)
{
    struct cursor *from = &widening->from;
    bool is_open_ended = field->repeat == REPEAT_TO_END;

    for (; !from->overrun && (is_open_ended ? cursor_left(from) : count) > 0; count--)
        widen_element(widening, field);
}

/* Our own layouts also serve older versions of an event, which end after fewer fields. */
static void widen_struct(struct widening *widening, const struct layout *layout, bool may_end)
{
    struct cursor *from = &widening->from;
    const uint8_t *start = from->at;
    size_t wide_start = widening->to->size;
    uint64_t numbers[MAX_FIELDS];

    if (layout->count > MAX_FIELDS)
        cursor_fail(from);
    for (size_t i = 0; i < layout->count && !from->overrun; i++) {
        const struct field *field = &layout->fields[i];
        numbers[i] = 0;
        if (may_end && cursor_left(from) == 0)
            break;
        if (field->is_aligned) {
            cursor_take(from, (size_t)(start - from->at) % NARROW);
            buffer_repeat(widening->to, 0, (wide_start - widening->to->size) % WIDE);
        }
        if (field->repeat == REPEAT_ONCE)
            numbers[i] = widen_element(widening, field);
        else if (field->repeat == REPEAT_FIXED || field->repeat == REPEAT_TO_END)
            widen_array(widening, field, field->count);
        else if (field->repeat == REPEAT_BY_FIELD && field->count < i)
            widen_array(widening, field, numbers[field->count]);
        else if (field->repeat == REPEAT_COUNTED)
            widen_array(widening, field, copy_element(widening, FIELD_U16));
        else
            cursor_fail(from);
    }
}

struct error *widen_pointers(struct event *event, struct buffer *storage)
{
    struct widening widening = {event_payload(event), storage};

    /* A doubtful bool leaves the layout in doubt, and such events have no pointers. */
    if (event->pointer_size != NARROW || event->type->has_doubtful_bools)
        return NULL;
    buffer_clear(storage);
    widen_struct(&widening, &event->type->layout, event->type->is_built_in);
    if (event->type->has_loose_end) {
        size_t rest = cursor_left(&widening.from);
        buffer_append(storage, cursor_take(&widening.from, rest), rest);
    }
    TRY(buffer_check(storage));
    if (widening.from.overrun || cursor_left(&widening.from) > 0)
        return NULL;
    event->payload = (const uint8_t *)buffer_string(storage);
    event->size = (uint32_t)storage->size;
    event->pointer_size = WIDE;
    return NULL;
}
