/*
 * The text is   {\"name\":\"string\", \"count\":3, \"other\":whatever ToString() gave}
 *
 * In a string, two backslashes begin an escape, and what follows is escaped once more. Nothing
 * else is quoted, and nothing says its type.
 */
#include "formats/ctf/event_source.h"

#include <float.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/match.h"
#include "clr/providers.h"

#define QUOTE "\\\""
#define SEPARATOR ", " QUOTE
#define MESSAGE_FIELD "EventSource_Message" /* the event's template, which is no field of it */

enum {
    MAX_FIELDS = 128 /* as EventSource has it */
};

void event_source_unpacker_deinit(struct event_source_unpacker *unpacker)
{
    interner_deinit(&unpacker->signatures);
    vec_deinit(&unpacker->kinds);
    buffer_deinit(&unpacker->signature);
    buffer_deinit(&unpacker->payload);
}

/* The pieces are so short that calling the C library would cost more than stepping through them. */
static ALWAYS_INLINE bool skip(const char **at, const char *literal)
{
    size_t size = strlen(literal);

#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++) {
        if ((*at)[i] != literal[i])
            return false;
    }
    *at += size;
    return true;
}

static ALWAYS_INLINE bool skip_name(const char **at, const char *name)
{
    for (; *name && **at == *name; name++)
        ++*at;
    return !*name;
}

static ALWAYS_INLINE size_t plain_span(const char *text)
{
    static const bool ends[UINT8_MAX + 1] = {['\0'] = true, ['\\'] = true, ['"'] = true};
    size_t size = 0;

    while (!ends[(uint8_t)text[size]])
        size++;
    return size;
}

static bool unescape(const char **at, struct buffer *payload)
{
    static const char *const escapes[] = {"b", "f", "n", "r", "t", QUOTE, "\\\\"};
    static const char meanings[] = "\b\f\n\r\t\"\\";

    for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
        if (skip(at, escapes[i])) {
            buffer_putc(payload, meanings[i]);
            return true;
        }
    }
    return false;
}

static bool read_string(const char **at, struct buffer *payload)
{
    for (;;) {
        size_t size = plain_span(*at);
        buffer_append(payload, *at, size);
        *at += size;
        if (skip(at, QUOTE))
            break;
        if (!skip(at, "\\\\") || !unescape(at, payload))
            return false;
    }
    buffer_u8(payload, 0);
    return true;
}

/* Whether .NET would write a double just so. "1.10" is a decimal or a version, and stays text. */
static bool is_plain_real(const char *word, double real)
{
    char written[32] = "";

    if (!strpbrk(word, ".E"))
        return false;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && strcmp(written, word) != 0; digits++)
        snprintf(written, sizeof(written), "%.*G", digits, real);
    return strcmp(written, word) == 0;
}

/* False unless .NET would write an integer just so, and it has at most 64 bits. */
static bool read_integer(const char *at, const char *end, uint64_t *integer, enum field_type *type)
{
    bool is_negative = skip(&at, "-");
    uint64_t size = 0;

    if (at >= end || (*at == '0' && (is_negative || at + 1 < end)))
        return false;
    for (; at < end; at++) {
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, *at - '0', &size))
            return false;
    }
    *integer = is_negative ? -size : size;
    *type = is_negative || size <= INT64_MAX ? FIELD_I64 : FIELD_U64;
    return !is_negative || size - 1 <= INT64_MAX;
}

/* Appends the value that a word without quotes spells. */
static enum field_type convert_word(const char *at, const char *end, struct buffer *payload)
{
    size_t start = payload->size;
    enum field_type type;
    uint64_t integer;

    if (read_integer(at, end, &integer, &type)) {
        buffer_u64(payload, integer);
        return type;
    }
    buffer_append(payload, at, (size_t)(end - at));
    const char *word = buffer_string(payload) + start;
    if (strcmp(word, "True") == 0 || strcmp(word, "False") == 0) {
        payload->size = start;
        buffer_u8(payload, *at == 'T');
        return FIELD_BOOL8;
    }
    double real = strtod(word, NULL);
    if (is_plain_real(word, real)) {
        payload->size = start;
        buffer_append(payload, &real, sizeof(real));
        return FIELD_F64;
    }
    buffer_u8(payload, 0);
    return FIELD_STRING8;
}

/* The commonest word, in one pass: up to 18 digits, which cannot overflow. */
static ALWAYS_INLINE bool read_count(const char **at, const char *last, struct buffer *payload)
{
    const char *end = *at;
    uint64_t count = 0;

    for (; *end >= '0' && *end <= '9'; end++)
        count = 10 * count + (uint64_t)(*end - '0');
    const char *next = end;
    if (end == *at || end - *at > 18 || (**at == '0' && end - *at > 1) ||
        (end != last && !skip(&next, SEPARATOR)))
        return false;
    buffer_u64(payload, count);
    *at = end;
    return true;
}

/* `last` is the closing brace. */
static bool read_value(const char **at, const char *last, struct buffer *payload,
                       enum field_type *type)
{
    *type = FIELD_STRING8;
    if (skip(at, QUOTE))
        return read_string(at, payload);
    const char *slash = *at + plain_span(*at);
    if (*slash == '"')
        slash = strchrnul(slash, '\\');
    const char *end = *slash ? slash - strlen(", ") : last;
    if (end < *at)
        return false;
    *type = convert_word(*at, end, payload);
    *at = end;
    return true;
}

struct name {
    const char *text;
    size_t size;
};

static bool is_among(struct name name, const struct name *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (names[i].size == name.size && memcmp(names[i].text, name.text, name.size) == 0)
            return true;
    }
    return false;
}

static void sign_field(struct buffer *signature, enum field_type type, struct name name)
{
    buffer_u8(signature, (uint8_t)type);
    buffer_append(signature, name.text, name.size);
    buffer_u8(signature, 0);
}

static bool read_fields(struct event_source_unpacker *unpacker, const char *at, const char *last)
{
    static const struct name message = {MESSAGE_FIELD, sizeof(MESSAGE_FIELD) - 1};
    struct name names[MAX_FIELDS + 1];
    enum field_type type;

    if (!*at)
        return true;
    if (*last != '}' || !skip(&at, "{" QUOTE))
        return false;
    for (size_t count = 0; count < ARRAY_SIZE(names); count++) {
        struct name name = names[count] = (struct name){at, plain_span(at)};
        at += name.size;
        if (name.size == 0 || is_among(name, names, count) || !skip(&at, QUOTE ":") ||
            !read_value(&at, last, &unpacker->payload, &type))
            return false;
        if (count == 0 && is_among(name, &message, 1))
            buffer_clear(&unpacker->payload);
        else
            sign_field(&unpacker->signature, type, name);
        if (!skip(&at, SEPARATOR))
            return at == last;
    }
    return false;
}

/* A signature is the id and the two names, then each field's type and name. */
static struct error *add_type(struct catalog *catalog, const struct buffer *signature,
                              const struct event_type **added)
{
    struct event_type type = {.level = LEVEL_INFORMATIONAL};
    struct field fields[MAX_FIELDS + 1];
    const void *kept;

    TRY_ALLOC(kept = arena_copy(&catalog->arena, signature->data, signature->size));
    struct cursor rest = cursor_over(kept, signature->size);
    type.id = cursor_u32(&rest);
    type.name = cursor_string(&rest);
    type.provider = cursor_string(&rest);
    type.opcode = ends_with(type.name, "Start")  ? OPCODE_START
                  : ends_with(type.name, "Stop") ? OPCODE_STOP
                                                 : OPCODE_INFO;
    while (cursor_left(&rest) > 0) {
        enum field_type field_type = cursor_u8(&rest);
        fields[type.layout.count++] = (struct field){cursor_string(&rest), field_type};
    }
    TRY_ALLOC(type.layout.fields =
                  arena_copy(&catalog->arena, fields, type.layout.count * sizeof(*fields)));
    return catalog_add_type(catalog, &type, added);
}

/* An event nearly always has the names and types that it had before, which need only be checked. */
static bool read_like_last(struct event_source_unpacker *unpacker, const struct event *event,
                           uint32_t number)
{
    if (number >= unpacker->kinds.count)
        return false;
    const struct event_source_kind *kind = &unpacker->kinds.items[number];
    if (!kind->type || event->size <= kind->head_size ||
        memcmp(event->payload, interner_get(&unpacker->signatures, number), kind->head_size) != 0)
        return false;

    const struct layout *layout = &kind->type->layout;
    const char *at = (const char *)event->payload + kind->head_size;
    const char *last = (const char *)event->payload + event->size - 2;
    enum field_type type;
    if (layout->count == 0 || *last != '}')
        return layout->count == 0 && !*at;
    for (size_t i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        if (!(i == 0 ? skip(&at, "{" QUOTE) : skip(&at, SEPARATOR)) ||
            !skip_name(&at, field->name) || !skip(&at, QUOTE ":"))
            return false;
        if (field->type == FIELD_I64 && read_count(&at, last, &unpacker->payload))
            continue;
        if (!read_value(&at, last, &unpacker->payload, &type) || type != field->type)
            return false;
    }
    return at == last;
}

static struct error *read_afresh(struct event_source_unpacker *unpacker, struct catalog *catalog,
                                 const struct event *event, uint32_t *number)
{
    struct buffer *signature = &unpacker->signature, *payload = &unpacker->payload;
    const char *head = (const char *)event->payload, *end = head + event->size - 1;
    const char *text = (const char *)memrchr(head, '\0', event->size - 1) + 1;
    size_t head_size = (size_t)(text - head);

    buffer_clear(payload);
    buffer_clear(signature);
    buffer_append(signature, event->payload, head_size);
    TRY(buffer_check(signature));
    if (!read_fields(unpacker, text, end - 1)) {
        buffer_clear(payload);
        buffer_append(payload, text, strlen(text) + 1);
        signature->size = head_size;
        sign_field(signature, FIELD_STRING8, (struct name){"Payload", strlen("Payload")});
    }
    TRY(buffer_check(signature));
    TRY(intern(&unpacker->signatures, signature->data, signature->size, number));
    TRY(check_limit(MAX_EVENT_TYPES, *number + 1));
    TRY(vec_extend_to(&unpacker->kinds, (size_t)*number + 1));

    struct event_source_kind *kind = &unpacker->kinds.items[*number];
    kind->head_size = head_size;
    return kind->type ? NULL : add_type(catalog, signature, &kind->type);
}

struct error *event_source_unpack(struct event_source_unpacker *unpacker, struct catalog *catalog,
                                  struct event *event)
{
    uint32_t *number = &unpacker->latest[event->payload[0]];
    struct buffer *payload = &unpacker->payload;

    buffer_clear(payload);
    if (!read_like_last(unpacker, event, *number))
        TRY(read_afresh(unpacker, catalog, event, number));
    TRY(buffer_check(payload));
    event->type = unpacker->kinds.items[*number].type;
    event->payload = (const uint8_t *)payload->data;
    event->size = (uint32_t)payload->size;
    return NULL;
}
