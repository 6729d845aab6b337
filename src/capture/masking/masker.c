#include "capture/masking/masker.h"

#include <ctype.h>

#include "base/match.h"
#include "base/unicode.h"
#include "capture/masking/sql.h"
#include "capture/masking/text.h"
#include "clr/providers.h"
#include "formats/etl/system_events.h"

enum role {
    ROLE_UNKNOWN,
    ROLE_HARMLESS,
    ROLE_TEXTS,
    ROLE_LAST_TEXTS, /* they end the payload, and may begin at an odd byte */
    ROLE_TAGS,       /* of a Meter, whose series would be one without them */
    ROLE_EXCEPTION,  /* its type, and then its message */
    ROLE_DIAGNOSTIC,
};

struct utf16 {
    const uint8_t *units;
    size_t count;
};

void masker_deinit(struct masker *masker)
{
    vec_deinit(&masker->roles);
    buffer_deinit(&masker->payload);
    buffer_deinit(&masker->text);
    buffer_deinit(&masker->masked);
}

/* Under ETW, these have the command line. */
static bool describes_process(const struct event_type *type)
{
    if (strcmp(type->provider, ETL_KERNEL) == 0)
        return starts_with(type->name, "Process");
    return starts_with(type->provider, CLR_RUNTIME) &&
           starts_with(type->name, "RuntimeInformation");
}

static enum role role_of(const struct event_type *type)
{
    if (describes_process(type))
        return ROLE_LAST_TEXTS;
    if (strcmp(type->provider, CLR_RUNTIME) == 0)
        return strcmp(type->name, "ExceptionThrown") == 0 ? ROLE_EXCEPTION : ROLE_HARMLESS;
    if (strcmp(type->provider, DIAGNOSTIC_SOURCE) == 0)
        return strcmp(type->name, "Event") == 0 || strstr(type->name, "Activity") ? ROLE_DIAGNOSTIC
                                                                                  : ROLE_TEXTS;
    if (strcmp(type->provider, OWN_PROVIDER) == 0)
        return strcmp(type->name, "UnhandledException") == 0 ? ROLE_EXCEPTION : ROLE_HARMLESS;
    if (strcmp(type->provider, METERS_PROVIDER) == 0)
        return ROLE_TAGS;
    return strcmp(type->provider, CLR_EVENTPIPE) == 0 ? ROLE_TEXTS : ROLE_HARMLESS;
}

bool type_may_hold_secrets(const struct event_type *type)
{
    return role_of(type) != ROLE_HARMLESS;
}

/* SQLite's whole message stands in single quotes. */
static void mask_message(char *type, size_t size)
{
    static const char *const of_databases[] = {"*Sql*Exception",
                                               "*.Oracle*Exception",
                                               "*.OdbcException",
                                               "*.OleDbException",
                                               "*.DB2Exception",
                                               "MongoDB.*",
                                               NULL};
    size_t start = strlen(type) + 1;

    if (start < size && glob_match_any(of_databases, type))
        mask_quoted_data(type + start, strlen(type + start), strstr(type, "Sqlite") ? "\"" : "\"'");
}

/* Numbers lie among the texts, so a semicolon alone says nothing. */
static bool has_connection_string(const char *texts, size_t size)
{
    for (const char *text = texts; text < texts + size; text += strlen(text) + 1) {
        if (strchr(strchr(text, '=') ?: "", ';'))
            return true;
    }
    return false;
}

/* The payload is read as one text with a byte for each of its units, numbers and all. */
static struct error *mask_in_place(struct masker *masker, struct event *event, enum role role)
{
    struct buffer *text = &masker->text;
    size_t start = role == ROLE_LAST_TEXTS ? event->size % 2 : 0, count = event->size / 2;

    buffer_clear(text);
    for (size_t i = 0; i < count; i++)
        buffer_u8(text, (uint8_t)MIN(load_u16(event->payload + start + 2 * i), UINT8_MAX));
    if (count == 0 || text->failed)
        return buffer_check(text);

    size_t first = strlen(buffer_string(text));
    if (role == ROLE_EXCEPTION && first < count)
        count = first + 1 + strlen(text->data + first + 1);
    if (role == ROLE_EXCEPTION)
        mask_message(text->data, count);
    /* A driver names its pool by the connection string. */
    if (role != ROLE_TAGS || has_connection_string(text->data, count))
        mask_credentials(text->data, count);
    if (!memchr(text->data, '*', count))
        return NULL;

    buffer_clear(&masker->payload);
    buffer_append(&masker->payload, event->payload, event->size);
    TRY(buffer_check(&masker->payload));
    for (size_t i = 0; i < count; i++) {
        if (text->data[i] == '*')
            memcpy(masker->payload.data + start + 2 * i, "*", 2);
    }
    event->payload = (const uint8_t *)masker->payload.data;
    return NULL;
}

static struct utf16 take_utf16(struct cursor *payload)
{
    struct utf16 text = {0};

    text.units = cursor_utf16(payload, &text.count);
    return payload->overrun ? (struct utf16){0} : text;
}

static void append_utf16(struct buffer *out, struct utf16 text)
{
    buffer_append(out, text.units, 2 * text.count);
    buffer_u16(out, 0);
}

static const char *as_utf8(struct masker *masker, struct utf16 text)
{
    buffer_clear(&masker->text);
    utf8_from_utf16(&masker->text, text.units, text.count);
    return buffer_string(&masker->text);
}

static bool names_mysql(const char *name)
{
    return strcasestr(name, "MySql") || strcasestr(name, "Maria") ||
           strcmp(name, "connector-net") == 0;
}

/* EF Core's events name the driver by the type of their Command. */
static bool has_mysql_command(struct masker *masker, struct cursor arguments, size_t count)
{
    for (size_t i = 0; i < count && !arguments.overrun; i++) {
        bool is_command = strcmp(as_utf8(masker, take_utf16(&arguments)), "Command") == 0;
        struct utf16 value = take_utf16(&arguments);
        if (is_command)
            return names_mysql(as_utf8(masker, value));
    }
    return false;
}

/* The arguments of an event, as they are written afresh. */
struct arguments {
    struct masker *masker;
    bool is_mysql;
    uint16_t count;
};

static void add_argument(struct arguments *arguments, const char *key, const char *value)
{
    if (arguments->count == UINT16_MAX)
        return;
    utf16_from_utf8(&arguments->masker->payload, key);
    utf16_from_utf8(&arguments->masker->payload, value);
    arguments->count++;
}

static void add_statement(struct arguments *arguments, const char *sql)
{
    struct buffer *masked = &arguments->masker->masked;

    buffer_clear(masked);
    append_masked_sql(masked, sql, arguments->is_mysql);
    add_argument(arguments, "CommandText",
                 arguments->masker->keeps_data ? sql : buffer_string(masked));
}

static void add_path(struct arguments *arguments, const char *path)
{
    struct buffer *masked = &arguments->masker->masked;

    buffer_clear(masked);
    append_masked_path(masked, path);
    add_argument(arguments, "Path", arguments->masker->keeps_data ? path : buffer_string(masked));
}

/* A statement may have "],[" too, but hardly before a key such as "db.name, ". */
static char *tag_end(char *value)
{
    for (char *at = value; (at = strstr(at, "],[")); at++) {
        const char *key = at + strlen("],[");
        if (!isdigit((unsigned char)*key) && starts_with(key + strcspn(key, ",]'"), ", "))
            return at;
    }
    return strrchr(value, ']') ?: value + strlen(value);
}

/* An activity's tags come as "[key, value],[key, value]", with the connection string among them. */
static void add_tags(struct arguments *arguments, char *tags)
{
    char *statement = strstr(tags, "[db.query.text, ") ?: strstr(tags, "[db.statement, ");

    if (strstr(tags, "[otel.status_code, ERROR]") || strstr(tags, "[error.type, "))
        add_argument(arguments, "Status", "Error");
    if (!statement)
        return;
    statement = strchr(statement, ' ') + 1;
    *tag_end(statement) = '\0';
    add_statement(arguments, statement);
}

static void rewrite_argument(struct arguments *arguments, const char *key, char *value)
{
    static const char *const harmless[] = {
        "RouteValues", "StatusCode",     "Status",        "Id",       "Method",     "Host",
        "CommandType", "CommandTimeout", "ServerVersion", "Database", "DataSource", "PacketSize",
        "Operation",   "*ConnectionId",  "CommandId",     "Duration", "IsAsync",    NULL};

    if (strcmp(key, "CommandText") == 0)
        add_statement(arguments, value);
    else if (strcmp(key, "Path") == 0)
        add_path(arguments, value);
    else if (strcmp(key, "CommandTags") == 0)
        add_tags(arguments, value);
    else if (arguments->masker->keeps_unknown_arguments || glob_match_any(harmless, key) ||
             (strcmp(key, "Command") == 0 && ends_with(value, "Command") && !strchr(value, ' ')))
        add_argument(arguments, key, value);
}

/* Its payload is the source, the name, and a counted list of keys with their values. */
static struct error *rewrite_diagnostic(struct masker *masker, struct event *event)
{
    struct cursor old = event_payload(event);
    struct utf16 source = take_utf16(&old), name = take_utf16(&old);
    size_t count = cursor_u16(&old);
    struct arguments arguments = {masker, names_mysql(as_utf8(masker, source)) ||
                                              has_mysql_command(masker, old, count)};
    struct buffer *payload = &masker->payload;

    buffer_clear(payload);
    append_utf16(payload, source);
    append_utf16(payload, name);
    size_t count_at = payload->size;
    buffer_u16(payload, 0);
    for (size_t i = 0; i < count && !old.overrun; i++) {
        size_t key_size = strlen(as_utf8(masker, take_utf16(&old)));
        struct utf16 value = take_utf16(&old);
        buffer_putc(&masker->text, '\0');
        utf8_from_utf16(&masker->text, value.units, value.count);
        TRY(buffer_check(&masker->text));
        rewrite_argument(&arguments, buffer_string(&masker->text),
                         masker->text.data + key_size + 1);
    }
    TRY(buffer_check(payload) ?: buffer_check(&masker->masked));
    memcpy(payload->data + count_at, &arguments.count, sizeof(arguments.count));
    event->payload = (const uint8_t *)payload->data;
    event->size = (uint32_t)payload->size;
    return NULL;
}

struct error *masker_apply(struct masker *masker, struct event *event)
{
    TRY(vec_extend_to(&masker->roles, (size_t)event->type->index + 1));

    uint8_t *role = &masker->roles.items[event->type->index];
    if (LIKELY(*role == ROLE_HARMLESS))
        return NULL;
    *role = *role ?: role_of(event->type);
    if (*role == ROLE_DIAGNOSTIC)
        return masker->rewrites_diagnostics ? rewrite_diagnostic(masker, event) : NULL;
    return *role == ROLE_HARMLESS || masker->keeps_data ? NULL
                                                        : mask_in_place(masker, event, *role);
}
