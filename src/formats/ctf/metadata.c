#include "formats/ctf/metadata.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/units.h"
#include "formats/ctf/bind.h"
#include "formats/ctf/parser.h"

enum {
    METADATA_MAGIC = 0x75d11d57,
    RECORD_SEPARATOR = 0x1e, /* begins the JSON of CTF 2 */
};

/* Its sizes are in bits, and include itself. */
struct __attribute__((packed)) text_packet_header {
    uint32_t magic;
    uint8_t uuid[16];
    uint32_t checksum, content_size, packet_size;
    uint8_t compression, encryption, checksum_scheme, major, minor;
};

void ctf_metadata_deinit(struct ctf_metadata *metadata)
{
    arena_deinit(&metadata->arena);
    vec_deinit(&metadata->clocks);
    interner_deinit(&metadata->clock_names);
    vec_deinit(&metadata->streams);
    vec_deinit(&metadata->events);
    map_deinit(&metadata->stream_indices);
    map_deinit(&metadata->event_indices);
}

static bool has_key(const struct tsdl_entry *entry, const char *key)
{
    return strcmp(entry->key, key) == 0;
}

/* Takes the entry as the class's type for that scope, if it has the key. */
static struct error *set_scope(struct ctf_class *class, enum ctf_scope scope, const char *key,
                               const struct tsdl_entry *entry)
{
    if (!has_key(entry, key))
        return NULL;
    if (!entry->type || entry->type->kind != CTF_STRUCT)
        return tsdl_error(entry->line, "'%s' must be a struct", key);
    class->scopes[scope] = entry->type;
    return NULL;
}

static struct error *set_uuid(struct ctf_metadata *metadata, const struct tsdl_entry *entry)
{
    const char *at = entry->text;

    for (size_t i = 0; i < sizeof(metadata->uuid); i++, at += 2) {
        at += *at == '-';
        if (!isxdigit((uint8_t)at[0]) || !isxdigit((uint8_t)at[1]))
            return tsdl_error(entry->line, "'%.40s' is not a UUID", entry->text);
        metadata->uuid[i] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    metadata->has_uuid = true;
    return NULL;
}

static struct error *set_trace(void *context, const struct tsdl_entry *entry)
{
    struct ctf_metadata *metadata = context;

    if (has_key(entry, "uuid"))
        return set_uuid(metadata, entry);
    if (has_key(entry, "byte_order"))
        return tsdl_entry_byte_order(entry, &metadata->byte_order);
    return set_scope(&metadata->trace, SCOPE_PACKET_HEADER, "packet.header", entry);
}

static struct error *set_environment(void *context, const struct tsdl_entry *entry)
{
    struct ctf_metadata *metadata = context;

    if (has_key(entry, "domain"))
        metadata->domain = entry->text;
    else if (has_key(entry, "procname"))
        metadata->process_name = entry->text;
    else if (has_key(entry, "vpid"))
        metadata->pid = entry->number;
    else if (has_key(entry, "architecture_bit_width"))
        metadata->pointer_bits = entry->number;
    return NULL;
}

static struct error *set_clock(void *context, const struct tsdl_entry *entry)
{
    struct ctf_clock *clock = context;

    if (has_key(entry, "name"))
        clock->name = entry->text;
    if (has_key(entry, "offset_s"))
        return tsdl_entry_number(entry, (uint64_t *)&clock->offset_seconds);
    if (has_key(entry, "offset"))
        return tsdl_entry_number(entry, (uint64_t *)&clock->offset_cycles);
    if (!has_key(entry, "freq"))
        return NULL;
    clock->frequency = entry->number;
    return clock->frequency ? NULL : tsdl_error(entry->line, "the clock has no frequency");
}

static struct error *set_stream(void *context, const struct tsdl_entry *entry)
{
    struct ctf_class *stream = context;

    if (has_key(entry, "id"))
        return tsdl_entry_number(entry, &stream->id);
    TRY(set_scope(stream, SCOPE_PACKET_CONTEXT, "packet.context", entry));
    TRY(set_scope(stream, SCOPE_EVENT_HEADER, "event.header", entry));
    return set_scope(stream, SCOPE_STREAM_CONTEXT, "event.context", entry);
}

static struct error *set_event(void *context, const struct tsdl_entry *entry)
{
    struct ctf_class *event = context;

    if (has_key(entry, "name"))
        event->name = entry->text;
    if (has_key(entry, "id"))
        return tsdl_entry_number(entry, &event->id);
    if (has_key(entry, "stream_id"))
        return tsdl_entry_number(entry, &event->stream_id);
    TRY(set_scope(event, SCOPE_EVENT_CONTEXT, "context", entry));
    return set_scope(event, SCOPE_PAYLOAD, "fields", entry);
}

static struct error *parse_block(struct tsdl_parser *parser, tsdl_entry_handler *handler,
                                 void *context)
{
    TRY(tsdl_advance(&parser->lexer));
    TRY(tsdl_parse_entries(parser, handler, context));
    return tsdl_expect(&parser->lexer, ";");
}

static struct error *parse_clock(struct tsdl_parser *parser, struct ctf_metadata *metadata)
{
    struct ctf_clock clock = {"", SECOND};
    unsigned line = parser->lexer.line;
    uint32_t index;

    TRY(parse_block(parser, set_clock, &clock));
    TRY(intern_string(&metadata->clock_names, clock.name, &index));
    if (index < metadata->clocks.count)
        return tsdl_error(line, "the clock '%.60s' is defined twice", clock.name);
    return vec_push(&metadata->clocks, clock);
}

static struct error *parse_statement(struct tsdl_parser *parser, struct ctf_metadata *metadata)
{
    const struct tsdl_lexer *lexer = &parser->lexer;
    struct ctf_class class = {.name = "", .line = lexer->line};

    TRY(growth_add(&metadata->growth, sizeof(class)));

    if (tsdl_is(lexer, "trace"))
        return parse_block(parser, set_trace, metadata);
    if (tsdl_is(lexer, "env"))
        return parse_block(parser, set_environment, metadata);
    if (tsdl_is(lexer, "callsite"))
        return parse_block(parser, NULL, NULL);
    if (tsdl_is(lexer, "clock"))
        return parse_clock(parser, metadata);
    if (tsdl_is(lexer, "stream")) {
        TRY(parse_block(parser, set_stream, &class));
        return vec_push(&metadata->streams, class);
    }
    if (!tsdl_is(lexer, "event"))
        return tsdl_parse_definition(parser);
    class.stream_id = NO_STREAM_ID;
    TRY(parse_block(parser, set_event, &class));
    return vec_push(&metadata->events, class);
}

static struct error *parse_text(struct ctf_metadata *metadata, struct cursor text)
{
    CLEANUP(tsdl_parser_deinit)
    struct tsdl_parser parser = {.arena = &metadata->arena, .growth = &metadata->growth};

    if (cursor_left(&text) >= 3 && memcmp(text.at, "\xef\xbb\xbf", 3) == 0)
        cursor_take(&text, 3);
    if (cursor_left(&text) > 0 && *text.at == RECORD_SEPARATOR)
        return error_hint(error_new("it is CTF 2, and only CTF 1.8 can be read"),
                          "Record again with 'lttng create --trace-format=ctf-1.8'.");
    metadata->growth.stored = metadata->growth.stored ?: cursor_left(&text);
    parser.lexer = (struct tsdl_lexer){text, .line = 1};
    TRY(tsdl_advance(&parser.lexer));
    while (parser.lexer.token != TSDL_END)
        TRY(parse_statement(&parser, metadata));
    if (metadata->byte_order == CTF_NATIVE)
        return tsdl_error(parser.lexer.line, "no 'trace' block has given a byte order");
    if (metadata->clocks.count == 0)
        TRY(vec_push(&metadata->clocks, (struct ctf_clock){"", SECOND}));
    return ctf_bind(metadata);
}

static struct error *join_packets(struct cursor file, bool is_swapped, struct buffer *text)
{
    while (cursor_left(&file) > 0) {
        uint64_t offset = cursor_offset(&file);
        struct text_packet_header header;
        cursor_copy(&file, &header, sizeof(header));
        size_t content =
            (is_swapped ? __builtin_bswap32(header.content_size) : header.content_size) / 8;
        size_t whole =
            (is_swapped ? __builtin_bswap32(header.packet_size) : header.packet_size) / 8;
        const uint8_t *bytes = cursor_take(&file, content - sizeof(header));
        if (!bytes || whole < content)
            return error_new("its packet at offset %" PRIu64 " is damaged or cut short", offset);
        if (header.compression || header.encryption)
            return error_new("it is compressed or encrypted");
        buffer_append(text, bytes, content - sizeof(header));
        cursor_take(&file, whole - content);
    }
    return buffer_check(text);
}

struct error *ctf_metadata_read(struct ctf_metadata *metadata, struct cursor file)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    uint32_t magic = cursor_left(&file) >= sizeof(magic) ? load_u32(file.at) : 0;

    if (magic != METADATA_MAGIC && __builtin_bswap32(magic) != METADATA_MAGIC)
        return parse_text(metadata, file);
    TRY(join_packets(file, magic != METADATA_MAGIC, &text));
    return parse_text(metadata, cursor_over(text.data, text.size));
}
