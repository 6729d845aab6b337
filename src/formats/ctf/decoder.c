#include "formats/ctf/decoder.h"

#include "base/unicode.h"
#include "formats/ctf/compile.h"

enum {
    MOST_EMPTY_ELEMENTS = 256
};

static void decode_compound(struct ctf_decoder *restrict decoder, const struct ctf_field *field,
                            struct buffer *payload);

static void fail(struct ctf_decoder *decoder)
{
    decoder->at = decoder->end;
    decoder->overrun = true;
}

static ALWAYS_INLINE uint64_t aligned(uint64_t position, const struct ctf_field *field)
{
    return (position + field->alignment - 1) & -(uint64_t)field->alignment;
}

/* Gives the number in the highest bits, so that one shift can also extend its sign. */
static ALWAYS_INLINE uint64_t load_bits(const uint8_t *bytes, unsigned skipped,
                                        const struct ctf_field *field)
{
    uint64_t word = load_u64(bytes);

    if (UNLIKELY(field->byte_order == CTF_BIG))
        return __builtin_bswap64(word) << skipped | (uint64_t)bytes[8] >> (8 - skipped);
    if (UNLIKELY(skipped))
        word = word >> skipped | (uint64_t)bytes[8] << (64 - skipped);
    return word << (64 - field->bits);
}

static ALWAYS_INLINE void decode_number(struct ctf_decoder *decoder, const struct ctf_field *field,
                                        struct buffer *payload)
{
    uint64_t at = aligned(decoder->at, field);
    unsigned spare = 64 - field->bits;

    if (UNLIKELY(at + field->bits > decoder->end))
        return fail(decoder);
    decoder->at = at + field->bits;
    uint64_t high = load_bits(decoder->packet + at / 8, at % 8, field);
    uint64_t number = field->is_signed ? (uint64_t)((int64_t)high >> spare) : high >> spare;
    decoder->slots[field->slot] = number;
    if (field->is_clock)
        ctf_set_clock(decoder, number, field->bits);
    if (payload && buffer_reserve(payload, sizeof(number))) {
        memcpy(payload->data + payload->size, &number, sizeof(number));
        payload->size += field->width;
    }
}

static ALWAYS_INLINE void decode_string(struct ctf_decoder *decoder, const struct ctf_field *field,
                                        struct buffer *payload)
{
    size_t start = (decoder->at + 7) / 8;
    const char *text = (const char *)decoder->packet + start;
    size_t room = MAX(decoder->end / 8, start) - start;
    size_t size = strnlen(text, room);

    if (size == room)
        return fail(decoder);
    decoder->at = 8 * (start + size + 1);
    if (payload && field->width == 2)
        utf16_from_utf8(payload, text);
    else if (payload)
        buffer_append(payload, text, size + 1);
}

static ALWAYS_INLINE void decode_field(struct ctf_decoder *decoder, const struct ctf_field *field,
                                       struct buffer *payload)
{
    if (LIKELY(field->kind <= CTF_REAL))
        decode_number(decoder, field, payload);
    else if (field->kind == CTF_STRING)
        decode_string(decoder, field, payload);
    else
        decode_compound(decoder, field, payload);
}

static void decode_bytes(struct ctf_decoder *decoder, const struct ctf_field *array, uint64_t count,
                         struct buffer *payload)
{
    const char *bytes = (const char *)decoder->packet + decoder->at / 8;

    if (count > (decoder->end - decoder->at) / 8)
        return fail(decoder);
    decoder->slots[array->slot] = decoder->at / 8;
    decoder->at += 8 * count;
    if (payload)
        buffer_append(payload, bytes, ctf_is_text(array) ? strnlen(bytes, count) : count);
    if (payload && ctf_is_text(array))
        buffer_u8(payload, 0);
}

static void decode_array(struct ctf_decoder *decoder, const struct ctf_field *array,
                         struct buffer *payload)
{
    uint64_t count = array->path ? decoder->slots[array->deciding_slot] : array->length;

    if (payload && array->path && !array->is_beside_length && !ctf_is_text(array)) {
        if (count > UINT16_MAX)
            return fail(decoder);
        buffer_u16(payload, (uint16_t)count);
    }
    if (ctf_is_bytes(array))
        return decode_bytes(decoder, array, count, payload);
    for (; count > 0 && !decoder->overrun; count--) {
        uint64_t before = decoder->at;
        decode_field(decoder, array->members, payload);
        /* Elements of no size would let any count through. */
        if ((decoder->at == before && count > MOST_EMPTY_ELEMENTS) ||
            (payload && payload->size > MAX_CTF_EVENT_SIZE))
            fail(decoder);
    }
}

/* As differences, signed and unsigned ranges compare alike. */
static ALWAYS_INLINE const struct ctf_label *find_label(const struct ctf_decoder *decoder,
                                                        const struct ctf_field *variant)
{
    uint64_t tag = decoder->slots[variant->deciding_slot];

    for (size_t i = 0; i < variant->label_count; i++) {
        const struct ctf_label *label = &variant->labels[i];
        if (tag - label->first <= label->last - label->first)
            return label;
    }
    return NULL;
}

static void decode_variant(struct ctf_decoder *decoder, const struct ctf_field *variant,
                           struct buffer *payload)
{
    const struct ctf_label *label = find_label(decoder, variant);

    if (!label)
        return fail(decoder);
    if (payload) {
        buffer_repeat(payload, 0, sizeof(uint16_t) * label->option);
        buffer_u16(payload, 1);
    }
    decode_field(decoder, &variant->members[label->option], payload);
    if (payload)
        buffer_repeat(payload, 0, sizeof(uint16_t) * (variant->count - 1 - label->option));
}

static ALWAYS_INLINE bool enter(struct ctf_decoder *decoder, const struct ctf_field *compound)
{
    decoder->at = aligned(decoder->at, compound);
    if (LIKELY(decoder->at <= decoder->end &&
               ctf_spend(decoder, 1 + compound->count + compound->label_count)))
        return true;
    fail(decoder);
    return false;
}

static void decode_compound(struct ctf_decoder *restrict decoder, const struct ctf_field *field,
                            struct buffer *payload)
{
    if (!enter(decoder, field))
        return;
    if (field->kind == CTF_ARRAY)
        return decode_array(decoder, field, payload);
    if (field->kind == CTF_VARIANT)
        return decode_variant(decoder, field, payload);
    for (const struct ctf_field *member = field->members, *end = member + field->count;
         member < end; member++)
        decode_field(decoder, member, payload);
}

static ALWAYS_INLINE uint64_t number_at(const uint8_t *run, const struct ctf_step *step)
{
    return ((load_u64(run + step->offset) & step->mask) ^ step->sign) - step->sign;
}

static ALWAYS_INLINE const struct ctf_field *choose_option(struct ctf_decoder *decoder,
                                                           const struct ctf_field *variant)
{
    const struct ctf_label *label = find_label(decoder, variant);

    if (LIKELY(label && ctf_spend(decoder, variant->label_count)))
        return &variant->members[label->option];
    fail(decoder);
    return NULL;
}

/* Gives the struct that follows on, if any. */
static ALWAYS_INLINE const struct ctf_field *take_steps(struct ctf_decoder *restrict decoder,
                                                        const struct ctf_step *step)
{
    const uint8_t *run = decoder->packet;

    for (; step->kind != STEP_END; step++) {
        if (step->kind == STEP_RUN) {
            run = decoder->packet + (decoder->at + 7) / 8;
            decoder->at = 8 * ((decoder->at + 7) / 8 + step->size);
            if (UNLIKELY(decoder->at > decoder->end)) {
                fail(decoder);
                break;
            }
        } else if (step->kind == STEP_NUMBER) {
            decoder->slots[step->slot] = number_at(run, step);
        } else if (step->kind == STEP_STRING) {
            decode_string(decoder, step->field, NULL);
        } else if (step->kind == STEP_CLOCK) {
            decoder->slots[step->slot] = number_at(run, step);
            ctf_set_clock(decoder, number_at(run, step), step->field->bits);
        } else if (step->kind == STEP_POSITION) {
            decoder->slots[step->slot] = (uint64_t)(run - decoder->packet) + step->offset;
        } else if (step->kind == STEP_VARIANT) {
            return choose_option(decoder, step->field);
        } else {
            decode_field(decoder, step->field, NULL);
        }
    }
    return NULL;
}

void ctf_skip_struct(struct ctf_decoder *restrict decoder, const struct ctf_field *field)
{
    while (field && enter(decoder, field))
        field = take_steps(decoder, field->steps);
}

void ctf_decode(struct ctf_decoder *decoder, const struct ctf_field *scope, struct buffer *payload)
{
    if (scope)
        decode_compound(decoder, scope, payload);
}
