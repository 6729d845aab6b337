#include "model/payload.h"

#include "base/intern.h"
#include "base/vec.h"
#include "model/scalar.h"

/* A layout can make many values of few bytes, by empty structs or by arrays that overlap. */
enum {
    VALUES_PER_BYTE = 4,
    SPARE_VALUES = 64
};

struct decoding {
    struct payload_decoder *decoder;
    const struct event *event;
    size_t values_left;
    const uint8_t *furthest; /* the end of the last array that lies out of line */
    bool has_short_bools;
};

static struct error *decode_field(struct decoding *decoding, struct cursor *bytes,
                                  const struct field *field, const struct value *siblings,
                                  struct value *value);

void payload_decoder_deinit(struct payload_decoder *decoder)
{
    arena_deinit(&decoder->arena);
    buffer_deinit(&decoder->text);
}

static bool afford_values(struct decoding *decoding, struct cursor *bytes, size_t count)
{
    if (count > decoding->values_left)
        cursor_fail(bytes);
    else
        decoding->values_left -= count;
    return !bytes->overrun;
}

/* Decodes fields until one does not fit, and leaves `bytes` overrun if one did not. */
static struct error *decode_fields(struct decoding *decoding, struct cursor *bytes,
                                   const struct layout *layout, struct value *record,
                                   struct cursor *rest)
{
    const uint8_t *start = bytes->at;
    struct value *items;

    *rest = *bytes;
    /* One more, for the raw field. */
    TRY_ALLOC(items = arena_array(&decoding->decoder->arena, layout->count + 1, sizeof(*items)));
    for (*record = value_record(items, 0); record->count < layout->count; record->count++) {
        const struct field *field = &layout->fields[record->count];
        if (field->is_aligned)
            cursor_take(bytes, (size_t)(start - bytes->at) & (decoding->event->pointer_size - 1U));
        if (field->repeat == REPEAT_BY_FIELD && field->count >= record->count)
            cursor_fail(bytes);
        else
            TRY(decode_field(decoding, bytes, field, items, &items[record->count]));
        if (bytes->overrun)
            break;
        items[record->count].name = field->name;
        *rest = *bytes;
    }
    return NULL;
}

/* Only 0 and 1 are believed, which helps to tell the right size from the wrong one. */
static struct value decode_doubtful_bool(const struct decoding *decoding, struct cursor *bytes)
{
    uint32_t number = decoding->has_short_bools ? cursor_u8(bytes) : cursor_u32(bytes);

    if (number > 1)
        cursor_fail(bytes);
    return value_bool(number);
}

static struct error *decode_element(struct decoding *decoding, struct cursor *bytes,
                                    const struct field *field, struct value *value)
{
    struct cursor rest;

    if (field->type == FIELD_BOOL32 && decoding->event->type->has_doubtful_bools) {
        *value = decode_doubtful_bool(decoding, bytes);
        return NULL;
    }
    if (field->type != FIELD_STRUCT)
        return scalar_decode(decoding->decoder, bytes, field, decoding->event->pointer_size, value);
    if (!afford_values(decoding, bytes, field->members.count))
        return NULL;
    TRY(decode_fields(decoding, bytes, &field->members, value, &rest));
    if (field->members.count == 1 && value->count == 1 && !*value->items[0].name)
        *value = value->items[0];
    return NULL;
}

#define UNTIL_END UINT64_MAX

static struct error *decode_array(struct decoding *decoding, struct cursor *bytes,
                                  const struct field *field, uint64_t count, struct value *value)
{
    CLEANUP(vec_deinit) VEC(struct value) items = {0};
    size_t unit = scalar_run_unit(field->type);

    if (unit > 0) {
        if (count == UNTIL_END)
            count = cursor_left(bytes) / unit;
        struct cursor run = cursor_slice(bytes, MIN(count, UINT32_MAX) * unit);
        return scalar_decode_run(decoding->decoder, run, field->type, value);
    }
    while ((count == UNTIL_END ? cursor_left(bytes) > 0 : items.count < count) &&
           afford_values(decoding, bytes, 1)) {
        TRY(vec_push(&items, value_null()));
        TRY(decode_element(decoding, bytes, field, vec_last(&items)));
    }
    *value = value_list(NULL, items.count);
    TRY_ALLOC(value->items = arena_copy(&decoding->decoder->arena, items.items,
                                        items.count * sizeof(*items.items)));
    return NULL;
}

/* An array that fills `region`, which `bytes` led to. */
static struct error *decode_region(struct decoding *decoding, struct cursor *bytes,
                                   struct cursor region, const struct field *field,
                                   struct value *value)
{
    TRY(decode_array(decoding, &region, field, UNTIL_END, value));
    if (region.overrun || cursor_left(&region) > 0)
        cursor_fail(bytes);
    return NULL;
}

static struct error *decode_elsewhere(struct decoding *decoding, struct cursor *bytes,
                                      const struct field *field, struct value *value)
{
    uint16_t offset = cursor_u16(bytes);
    uint16_t size = cursor_u16(bytes);
    struct cursor base = field->repeat == REPEAT_RELATIVE ? *bytes : event_payload(decoding->event);

    cursor_take(&base, offset);
    struct cursor region = cursor_slice(&base, size);
    if (base.overrun)
        cursor_fail(bytes);
    if (!afford_values(decoding, bytes, size))
        return NULL;
    decoding->furthest = MAX(decoding->furthest, region.end);
    return decode_region(decoding, bytes, region, field, value);
}

static struct error *decode_field(struct decoding *decoding, struct cursor *bytes,
                                  const struct field *field, const struct value *siblings,
                                  struct value *value)
{
    switch (field->repeat) {
    case REPEAT_ONCE:
        break;
    case REPEAT_FIXED:
        return decode_array(decoding, bytes, field, field->count, value);
    case REPEAT_BY_FIELD:
        return decode_array(decoding, bytes, field, MIN(siblings[field->count].uint, UINT32_MAX),
                            value);
    case REPEAT_COUNTED:
        return decode_array(decoding, bytes, field, cursor_u16(bytes), value);
    case REPEAT_SIZED:
        return decode_region(decoding, bytes, cursor_slice(bytes, cursor_u16(bytes)), field, value);
    case REPEAT_RELATIVE:
    case REPEAT_ABSOLUTE:
        return decode_elsewhere(decoding, bytes, field, value);
    case REPEAT_TO_END:
        return decode_array(decoding, bytes, field, UNTIL_END, value);
    }
    return decode_element(decoding, bytes, field, value);
}

static bool values_are_equal(const struct value *a, const struct value *b)
{
    if (a->kind != b->kind || a->count != b->count || a->uint != b->uint)
        return false;
    if (a->kind != VALUE_LIST && a->kind != VALUE_RECORD)
        return a->count == 0 || memcmp(a->bytes, b->bytes, a->count) == 0;
    for (uint32_t i = 0; i < a->count; i++) {
        if (!values_are_equal(&a->items[i], &b->items[i]))
            return false;
    }
    return true;
}

/* One way to read a payload. */
struct reading {
    struct value record;
    struct cursor rest; /* the bytes that the record does not account for */
    bool has_all_fields;
    bool fits;
};

static struct error *read_payload(struct payload_decoder *decoder, const struct event *event,
                                  const struct layout *layout, bool has_short_bools,
                                  struct reading *reading)
{
    struct cursor bytes = event_payload(event);
    struct decoding decoding = {
        .decoder = decoder,
        .event = event,
        .values_left = (size_t)event->size * VALUES_PER_BYTE + SPARE_VALUES,
        .furthest = bytes.at,
        .has_short_bools = has_short_bools,
    };

    struct layout affordable = {layout->fields, MIN(layout->count, decoding.values_left)};

    decoding.values_left -= affordable.count;
    TRY(decode_fields(&decoding, &bytes, &affordable, &reading->record, &reading->rest));
    reading->rest.at = MAX(reading->rest.at, decoding.furthest);
    reading->has_all_fields = affordable.count == layout->count && !bytes.overrun;
    reading->fits = reading->has_all_fields && cursor_left(&reading->rest) == 0;
    return NULL;
}

/* Accepts what a loose end allows. */
static struct error *read_loose_end(struct payload_decoder *decoder, const struct layout *layout,
                                    struct reading *reading)
{
    reading->fits = reading->has_all_fields;
    if (reading->record.count + 1 != layout->count)
        return NULL;

    const struct field *last = &layout->fields[layout->count - 1];
    enum field_type unit = last->type == FIELD_STRING16 ? FIELD_CHAR16 : FIELD_CHAR8;
    size_t size = cursor_left(&reading->rest);
    if ((last->type != FIELD_STRING8 && last->type != FIELD_STRING16) ||
        last->repeat != REPEAT_ONCE || size % scalar_run_unit(unit) != 0)
        return NULL;
    struct value *text = (struct value *)&reading->record.items[reading->record.count++];
    TRY(scalar_decode_run(decoder, cursor_slice(&reading->rest, size), unit, text));
    text->name = last->name;
    reading->fits = true;
    return NULL;
}

static struct error *note_misfit(struct payload_decoder *decoder, const struct event_type *type)
{
    struct buffer *name = &decoder->text;
    uint32_t id;

    if (!type->misfits || type->layout.count == 0)
        return NULL;
    buffer_puts(name, type->provider);
    buffer_putc(name, '/');
    buffer_puts(name, type->name);
    TRY(buffer_check(name));
    return intern(type->misfits, name->data, TAKE_AND_RESET(name->size, 0), &id);
}

/* Leaves in `rest` the bytes that the record does not account for. */
static struct error *decode_payload(struct payload_decoder *decoder, const struct event *event,
                                    const struct layout *layout, struct value *record,
                                    struct cursor *rest)
{
    struct reading reading, other = {0};

    arena_reset(&decoder->arena);
    TRY(read_payload(decoder, event, layout, false, &reading));
    if (event->type->has_doubtful_bools)
        TRY(read_payload(decoder, event, layout, true, &other));
    /* Where both fit and differ, there is no telling which is right. */
    if (other.fits && reading.fits)
        reading.fits = values_are_equal(&reading.record, &other.record);
    else if (other.fits)
        reading = other;
    else if (!reading.fits && event->type->has_loose_end)
        TRY(read_loose_end(decoder, layout, &reading));

    *record = reading.record;
    *rest = reading.rest;
    if (event->type->is_built_in || reading.fits)
        return NULL;
    record->count = 0;
    *rest = event_payload(event);
    return note_misfit(decoder, event->type);
}

struct error *payload_decode(struct payload_decoder *decoder, const struct event *event,
                             struct value *record)
{
    struct cursor rest;

    TRY(decode_payload(decoder, event, &event->type->layout, record, &rest));
    if (cursor_left(&rest) == 0)
        return NULL;
    struct value *raw = (struct value *)&record->items[record->count++];
    TRY(scalar_decode_run(decoder, rest, FIELD_BYTE, raw));
    raw->name = RAW_FIELD;
    return NULL;
}

struct error *payload_decode_first(struct payload_decoder *decoder, const struct event *event,
                                   size_t count, struct value *record)
{
    struct layout layout = event->type->layout;
    struct cursor rest;

    /* A declared layout proves itself only by reaching the end. */
    if (event->type->is_built_in)
        layout.count = MIN(layout.count, count);
    return decode_payload(decoder, event, &layout, record, &rest);
}

int layout_find(const struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->count; i++) {
        if (strcmp(layout->fields[i].name, name) == 0)
            return (int)i;
    }
    return -1;
}
