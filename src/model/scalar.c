#include "model/scalar.h"

#include <arpa/inet.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/unicode.h"
#include "model/guid_text.h"

/* Moves what has been written in the decoder's text into a value. */
static struct error *finish_text(struct payload_decoder *decoder, struct value *value)
{
    struct buffer *text = &decoder->text;

    TRY(buffer_check(text));
    *value = (struct value){.kind = VALUE_TEXT, .count = (uint32_t)TAKE_AND_RESET(text->size, 0)};
    TRY_ALLOC(value->text = arena_copy(&decoder->arena, text->data, value->count));
    return NULL;
}

static const struct enumerator *find_enumerator(const struct enumeration *enumeration,
                                                uint64_t number)
{
    for (size_t i = 0; i < enumeration->count; i++) {
        if (enumeration->items[i].value == number)
            return &enumeration->items[i];
    }
    return NULL;
}

static void write_flags(struct buffer *text, const struct enumeration *enumeration, uint64_t flags)
{
    for (size_t i = 0; i < enumeration->count; i++) {
        const struct enumerator *flag = &enumeration->items[i];
        if (flag->value == 0 || (flags & flag->value) != flag->value)
            continue;
        flags &= ~flag->value;
        buffer_puts(text, flag->name);
        buffer_puts(text, flags ? "|" : "");
    }
    if (flags)
        buffer_printf(text, "0x%" PRIx64, flags);
}

/* A number that its enumeration does not know stays a number. */
static struct error *name_number(struct payload_decoder *decoder, const struct field *field,
                                 struct value *value)
{
    uint64_t number = value->uint;

    if (field->is_hex && value->kind == VALUE_UINT)
        value->kind = VALUE_HEX;
    if (!field->enumeration)
        return NULL;
    const struct enumerator *known = find_enumerator(field->enumeration, number);
    if (known) {
        *value = value_text(known->name);
    } else if (field->enumeration->is_flags && number != 0) {
        write_flags(&decoder->text, field->enumeration, number);
        TRY(finish_text(decoder, value));
    } else {
        return NULL;
    }
    value->kind = VALUE_NAMED;
    value->uint = number;
    return NULL;
}

static void write_guid(struct buffer *text, struct cursor *bytes)
{
    struct guid guid;

    cursor_copy(bytes, &guid, sizeof(guid));
    buffer_puts(text, guid_text(&guid).text);
}

static void write_filetime(struct buffer *text, uint64_t filetime)
{
    time_t seconds = (time_t)(filetime / FILETIME_PER_SECOND) - FILETIME_SECONDS_BEFORE_1970;
    struct tm utc = {0};

    gmtime_r(&seconds, &utc);
    buffer_printf(text, "%04d-%02d-%02dT%02d:%02d:%02d.%07" PRIu64 "Z", utc.tm_year + 1900,
                  utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                  filetime % FILETIME_PER_SECOND);
}

static void write_systemtime(struct buffer *text, struct cursor *bytes)
{
    struct systemtime time;

    cursor_copy(bytes, &time, sizeof(time));
    buffer_printf(text, "%04u-%02u-%02uT%02u:%02u:%02u.%03u", time.year, time.month, time.day,
                  time.hour, time.minute, time.second, time.millisecond);
}

static void write_ip_address(struct buffer *text, int family, const uint8_t *address)
{
    char digits[INET6_ADDRSTRLEN];

    if (address && inet_ntop(family, address, digits, sizeof(digits)))
        buffer_puts(text, digits);
}

/* It is as Windows lays it out. One of another family than IP gives no text. */
static void write_socket_address(struct buffer *text, struct cursor bytes)
{
    enum {
        WINDOWS_IPV4 = 2,
        WINDOWS_IPV6 = 23
    };
    uint16_t family = cursor_u16(&bytes);
    uint16_t port = ntohs(cursor_u16(&bytes));
    const uint8_t *ipv4 = cursor_take(&bytes, sizeof(struct in_addr)); /* or IPv6's flow label */
    const uint8_t *ipv6 = cursor_take(&bytes, sizeof(struct in6_addr));
    uint32_t scope = cursor_u32(&bytes);

    if (family == WINDOWS_IPV4 && ipv4) {
        write_ip_address(text, AF_INET, ipv4);
        buffer_printf(text, ":%u", port);
    } else if (family == WINDOWS_IPV6 && ipv6) {
        buffer_putc(text, '[');
        write_ip_address(text, AF_INET6, ipv6);
        if (scope)
            buffer_printf(text, "%%%" PRIu32, scope);
        buffer_printf(text, "]:%u", port);
    }
}

static void write_sid(struct buffer *text, struct cursor *bytes)
{
    uint8_t revision = cursor_u8(bytes);
    uint8_t count = cursor_u8(bytes);
    uint64_t authority = (uint64_t)ntohs(cursor_u16(bytes)) << 32;

    authority |= ntohl(cursor_u32(bytes));
    buffer_printf(text, "S-%u-%" PRIu64, revision, authority);
    for (; count > 0 && !bytes->overrun; count--)
        buffer_printf(text, "-%" PRIu32, cursor_u32(bytes));
}

/* Through its shortest decimal form, so that 0.1f does not read as 0.10000000149011612. */
static double widen(float number)
{
    char digits[32];

    for (int precision = FLT_DIG; precision <= FLT_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof(digits), "%.*g", precision, number);
        if (strtof(digits, NULL) == number)
            return strtod(digits, NULL);
    }
    return number;
}

/* The number, or the null value if the type is not that of a number. */
static struct value read_number(struct cursor *bytes, enum field_type type, unsigned pointer_size)
{
    switch (type) {
    case FIELD_I8:
        return value_int((int8_t)cursor_u8(bytes));
    case FIELD_I16:
        return value_int((int16_t)cursor_u16(bytes));
    case FIELD_I32:
        return value_int(cursor_i32(bytes));
    case FIELD_I64:
        return value_int(cursor_i64(bytes));
    case FIELD_VARINT:
        return value_int(cursor_varint(bytes));
    case FIELD_U8:
    case FIELD_BYTE:
        return value_uint(cursor_u8(bytes));
    case FIELD_U16:
        return value_uint(cursor_u16(bytes));
    case FIELD_PORT:
        return value_uint(ntohs(cursor_u16(bytes)));
    case FIELD_U32:
        return value_uint(cursor_u32(bytes));
    case FIELD_U64:
        return value_uint(cursor_u64(bytes));
    case FIELD_VARUINT:
        return value_uint(cursor_varuint(bytes));
    case FIELD_F32:
        return value_real(widen(cursor_f32(bytes)));
    case FIELD_F64:
        return value_real(cursor_f64(bytes));
    case FIELD_BOOL8:
        return value_bool(cursor_u8(bytes) != 0);
    case FIELD_BOOL32:
        return value_bool(cursor_u32(bytes) != 0);
    case FIELD_SIZE:
        return value_uint(cursor_pointer(bytes, pointer_size));
    case FIELD_POINTER:
        return (struct value){.kind = VALUE_HEX, .uint = cursor_pointer(bytes, pointer_size)};
    default:
        return value_null();
    }
}

struct error *scalar_decode(struct payload_decoder *decoder, struct cursor *bytes,
                            const struct field *field, unsigned pointer_size, struct value *value)
{
    const uint8_t *utf16;
    size_t units;

    switch (field->type) {
    case FIELD_CHAR8:
    case FIELD_CHAR16:
    case FIELD_IPV6_BYTE:
    case FIELD_SOCKADDR_BYTE:
        return scalar_decode_run(decoder, cursor_slice(bytes, scalar_run_unit(field->type)),
                                 field->type, value);
    case FIELD_STRING8:
        *value = value_text(cursor_string(bytes));
        return NULL;
    case FIELD_STRING16:
        utf16 = cursor_utf16(bytes, &units);
        utf8_from_utf16(&decoder->text, utf16, units);
        break;
    case FIELD_GUID:
        write_guid(&decoder->text, bytes);
        break;
    case FIELD_FILETIME:
        write_filetime(&decoder->text, cursor_u64(bytes));
        break;
    case FIELD_SYSTEMTIME:
        write_systemtime(&decoder->text, bytes);
        break;
    case FIELD_IPV4:
        write_ip_address(&decoder->text, AF_INET, cursor_take(bytes, sizeof(struct in_addr)));
        break;
    case FIELD_SID:
        write_sid(&decoder->text, bytes);
        break;
    default:
        *value = read_number(bytes, field->type, pointer_size);
        return name_number(decoder, field, value);
    }
    return finish_text(decoder, value);
}

size_t scalar_run_unit(enum field_type type)
{
    static const uint8_t units[LAST_FIELD_TYPE + 1] = {
        [FIELD_BYTE] = 1,      [FIELD_CHAR8] = 1,         [FIELD_CHAR16] = 2,
        [FIELD_IPV6_BYTE] = 1, [FIELD_SOCKADDR_BYTE] = 1,
    };

    return units[type];
}

static struct error *decode_bytes(struct payload_decoder *decoder, struct cursor run,
                                  enum field_type type, struct value *value)
{
    size_t size = cursor_left(&run);

    if (type == FIELD_IPV6_BYTE && size == sizeof(struct in6_addr))
        write_ip_address(&decoder->text, AF_INET6, run.at);
    else if (type == FIELD_SOCKADDR_BYTE)
        write_socket_address(&decoder->text, run);
    if (decoder->text.size > 0)
        return finish_text(decoder, value);
    *value = (struct value){.kind = VALUE_BYTES, .count = (uint32_t)size, .bytes = run.at};
    return NULL;
}

struct error *scalar_decode_run(struct payload_decoder *decoder, struct cursor run,
                                enum field_type type, struct value *value)
{
    struct buffer *text = &decoder->text;
    size_t size = cursor_left(&run);

    if (type != FIELD_CHAR8 && type != FIELD_CHAR16)
        return decode_bytes(decoder, run, type, value);
    if (type == FIELD_CHAR16)
        utf8_from_utf16(text, run.at, size / 2);
    else
        buffer_append(text, run.at, size);
    /* Arrays of a fixed size are padded. */
    while (text->size > 0 && text->data[text->size - 1] == '\0')
        text->size--;
    return finish_text(decoder, value);
}
