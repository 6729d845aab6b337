#include "snapshot/scalars.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/unicode.h"

#define TICKS_PER_SECOND UINT64_C(10000000)
#define TICKS_PER_MINUTE (60 * TICKS_PER_SECOND)
#define TICKS_PER_DAY (24 * 60 * TICKS_PER_MINUTE)
#define SECONDS_BEFORE_1970 INT64_C(62135596800) /* since the year 1 */

enum {
    DATE_KIND_SHIFT = 62,
    DATE_IS_UTC = 1,
    DECIMAL_SCALE_SHIFT = 16,
    DECIMAL_SIGN_SHIFT = 31,
};

struct scalar {
    struct object_reader *reader;
    struct place place;
    struct buffer *text;
};

static const struct value as_text = {VALUE_NAMED};

static uint64_t field(struct scalar scalar, const char *name)
{
    return read_number(scalar.reader, place_field(scalar.reader, scalar.place, name));
}

static void append_day(struct buffer *out, uint64_t ticks)
{
    time_t seconds = (time_t)(ticks / TICKS_PER_SECOND) - SECONDS_BEFORE_1970;
    struct tm date = {0};

    gmtime_r(&seconds, &date);
    buffer_printf(out, "%04d-%02d-%02d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
}

static void append_time_of_day(struct buffer *out, uint64_t ticks)
{
    unsigned seconds = (unsigned)(ticks % TICKS_PER_DAY / TICKS_PER_SECOND);
    unsigned fraction = (unsigned)(ticks % TICKS_PER_SECOND);
    int digits = 7;

    buffer_printf(out, "%02u:%02u:%02u", seconds / 3600, seconds / 60 % 60, seconds % 60);
    for (; fraction > 0 && fraction % 10 == 0; fraction /= 10)
        digits--;
    if (fraction > 0)
        buffer_printf(out, ".%0*u", digits, fraction);
}

static void append_moment(struct buffer *out, uint64_t ticks)
{
    append_day(out, ticks);
    buffer_putc(out, 'T');
    append_time_of_day(out, ticks);
}

static uint64_t without_kind(uint64_t date)
{
    return date % (UINT64_C(1) << DATE_KIND_SHIFT);
}

static struct value read_date_time(struct scalar scalar)
{
    uint64_t date = field(scalar, "_dateData");

    append_moment(scalar.text, without_kind(date));
    buffer_puts(scalar.text, date >> DATE_KIND_SHIFT == DATE_IS_UTC ? "Z" : "");
    return as_text;
}

static struct value read_date_time_offset(struct scalar scalar)
{
    int64_t minutes = (int16_t)field(scalar, "_offsetMinutes");

    scalar.place = place_field(scalar.reader, scalar.place, "_dateTime");
    append_moment(scalar.text,
                  without_kind(field(scalar, "_dateData")) + minutes * TICKS_PER_MINUTE);
    buffer_printf(scalar.text, "%c%02lld:%02lld", minutes < 0 ? '-' : '+', llabs(minutes) / 60,
                  llabs(minutes) % 60);
    return as_text;
}

static struct value read_date_only(struct scalar scalar)
{
    append_day(scalar.text, field(scalar, "_dayNumber") * TICKS_PER_DAY);
    return as_text;
}

static struct value read_time_span(struct scalar scalar)
{
    uint64_t ticks = field(scalar, "_ticks");

    if ((int64_t)ticks < 0) {
        buffer_putc(scalar.text, '-');
        ticks = -ticks;
    }
    if (ticks >= TICKS_PER_DAY)
        buffer_printf(scalar.text, "%" PRIu64 ".", ticks / TICKS_PER_DAY);
    append_time_of_day(scalar.text, ticks);
    return as_text;
}

static struct value read_guid(struct scalar scalar)
{
    uint8_t bytes[16] = {0};

    read_bytes(scalar.reader, scalar.place.address, bytes, sizeof(bytes));
    buffer_printf(scalar.text, "%08x-%04x-%04x-%02x%02x-", load_u32(bytes), load_u16(bytes + 4),
                  load_u16(bytes + 6), bytes[8], bytes[9]);
    buffer_hex(scalar.text, bytes + 10, 6);
    return as_text;
}

/* A number where a double holds all of its digits, and otherwise those digits as text. */
static struct value read_decimal(struct scalar scalar)
{
    uint32_t flags = (uint32_t)field(scalar, "_flags");
    unsigned scale = (uint8_t)(flags >> DECIMAL_SCALE_SHIFT);
    __uint128_t whole = (__uint128_t)field(scalar, "_hi32") << 64 | field(scalar, "_lo64");
    char digits[UINT8_MAX + sizeof("-0.")];
    char *start = digits + sizeof(digits) - 1;
    bool fits = whole < (__uint128_t)1e15 && scale <= DBL_DIG;
    double real = (double)whole / pow(10, scale);

    if (fits)
        return value_real(flags >> DECIMAL_SIGN_SHIFT ? -real : real);
    *start = '\0';
    for (unsigned count = 0; whole > 0 || count <= scale; count++, whole /= 10) {
        if (count == scale && scale > 0)
            *--start = '.';
        *--start = (char)('0' + whole % 10);
    }
    buffer_printf(scalar.text, "%s%s", flags >> DECIMAL_SIGN_SHIFT ? "-" : "", start);
    return as_text;
}

static const struct {
    const char *name;
    struct value (*read)(struct scalar scalar);
} structs[] = {
    {"System.DateTime", read_date_time}, {"System.DateTimeOffset", read_date_time_offset},
    {"System.DateOnly", read_date_only}, {"System.TimeOnly", read_time_span},
    {"System.TimeSpan", read_time_span}, {"System.Guid", read_guid},
    {"System.Decimal", read_decimal},
};

/* The double that reads as the float does: 0.1, and not 0.10000000149. */
static double widen_float(float number)
{
    char text[32];

    for (int digits = FLT_DIG; digits < FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, number);
        if (strtof(text, NULL) == number)
            return strtod(text, NULL);
    }
    return number;
}

static struct value read_primitive(struct scalar scalar)
{
    uint64_t bits = read_number(scalar.reader, scalar.place);

    switch (scalar.place.element_type) {
    case ELEMENT_BOOLEAN:
        return value_bool(bits);
    case ELEMENT_CHAR:
        utf8_from_utf16(scalar.text, &bits, 1);
        return as_text;
    case ELEMENT_I1:
    case ELEMENT_I2:
    case ELEMENT_I4:
    case ELEMENT_I8:
    case ELEMENT_NATIVE_INT:
        return value_int((int64_t)bits);
    case ELEMENT_R4:
        return value_real(widen_float(load_f32(&bits)));
    case ELEMENT_R8:
        return value_real(load_f64(&bits));
    case ELEMENT_POINTER:
    case ELEMENT_FUNCTION_POINTER:
        buffer_printf(scalar.text, "0x%" PRIx64, bits);
        return as_text;
    default:
        return value_uint(bits);
    }
}

/* By its name, or by those of the single flags that make it up, or else as a number. */
static struct value read_enum(struct scalar scalar, const struct snapshot_type *type)
{
    size_t unused_bits = 64 - 8 * element_type_size(scalar.place.element_type);
    uint64_t bits = read_number(scalar.reader, scalar.place) << unused_bits >> unused_bits;
    uint64_t left = bits;

    vec_for_each (constant, &type->constants) {
        if (constant->bits == bits) {
            buffer_puts(scalar.text, constant->name);
            return as_text;
        }
    }
    vec_for_each (constant, &type->constants) {
        if (!type->is_flags || __builtin_popcountll(constant->bits) != 1 ||
            !(constant->bits & left))
            continue;
        buffer_printf(scalar.text, "%s%s", left != bits ? ", " : "", constant->name);
        left &= ~constant->bits;
    }
    if (bits && !left)
        return as_text;
    buffer_clear(scalar.text);
    return read_primitive(scalar);
}

/* In an array or a box, a number or an enum is a struct whose one field is that number. */
static const struct snapshot_field *wrapped_number(const struct snapshot_type *type)
{
    const struct snapshot_field *field = type->fields.count == 1 ? type->fields.items : NULL;

    if (!field || field->element_type == ELEMENT_STRUCT || field->element_type == ELEMENT_CLASS)
        return NULL;
    return field->type == type->address || strcmp(field->name, "value__") == 0 ? field : NULL;
}

bool read_scalar(struct object_reader *reader, struct place place, struct buffer *text,
                 struct value *value)
{
    if (place.element_type == ELEMENT_CLASS)
        return false;

    const struct snapshot_type *type = read_type(reader, place.type);
    const struct snapshot_field *number = type ? wrapped_number(type) : NULL;
    struct scalar scalar = {reader, place, text};
    if (number && place.element_type == ELEMENT_STRUCT)
        scalar.place.element_type = number->element_type;
    if (scalar.place.element_type != ELEMENT_STRUCT) {
        *value =
            type && type->constants.count > 0 ? read_enum(scalar, type) : read_primitive(scalar);
        return true;
    }
    for (size_t i = 0; type && i < ARRAY_SIZE(structs); i++) {
        if (strcmp(type->name, structs[i].name) == 0) {
            *value = structs[i].read(scalar);
            return true;
        }
    }
    return false;
}
