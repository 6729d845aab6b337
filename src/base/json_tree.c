#include "base/json_tree.h"

#include <ctype.h>

#include "base/unicode.h"

enum {
    DEEPEST = 256
};

struct parser {
    const char *start, *at, *end;
    struct arena *arena;
    struct buffer string;
    struct buffer units; /* of UTF-16, from a run of \u escapes */
};

static void parser_deinit(struct parser *parser)
{
    buffer_deinit(&parser->string);
    buffer_deinit(&parser->units);
}

static struct error *expected(const struct parser *parser, const char *what)
{
    size_t line = 1;

    for (const char *at = parser->start; at < parser->at; at++)
        line += *at == '\n';
    return error_new("line %zu: expected %s", line, what);
}

static bool take(struct parser *parser, const char *word)
{
    size_t length = strlen(word);
    bool is_next =
        (size_t)(parser->end - parser->at) >= length && !memcmp(parser->at, word, length);

    parser->at += is_next ? length : 0;
    return is_next;
}

static size_t take_any_of(struct parser *parser, const char *characters)
{
    const char *first = parser->at;

    while (parser->at < parser->end && *parser->at && strchr(characters, *parser->at))
        parser->at++;
    return (size_t)(parser->at - first);
}

static bool take_token(struct parser *parser, const char *token)
{
    take_any_of(parser, " \t\r\n");
    return take(parser, token);
}

/* From after the first \u. Two of them may stand for one character. */
static struct error *read_units(struct parser *parser)
{
    buffer_clear(&parser->units);
    do {
        char digits[5] = "";
        for (size_t i = 0; i < 4; i++) {
            if (parser->at == parser->end || !isxdigit((uint8_t)*parser->at))
                return expected(parser, "four hexadecimal digits");
            digits[i] = *parser->at++;
        }
        buffer_u16(&parser->units, (uint16_t)strtoul(digits, NULL, 16));
    } while (take(parser, "\\u"));
    utf8_from_utf16(&parser->string, parser->units.data, parser->units.size / 2);
    return buffer_check(&parser->units);
}

static struct error *read_escape(struct parser *parser)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

    if (take(parser, "u"))
        return read_units(parser);
    for (size_t i = 0; letters[i]; i++) {
        if (take(parser, (char[]){letters[i], '\0'})) {
            buffer_putc(&parser->string, meanings[i]);
            return NULL;
        }
    }
    return expected(parser, "an escape");
}

/* From after its opening mark. */
static struct error *read_string(struct parser *parser, const char **string)
{
    buffer_clear(&parser->string);
    while (!take(parser, "\"")) {
        if (parser->at == parser->end || (uint8_t)*parser->at < ' ')
            return expected(parser, "the end of a string");
        if (take(parser, "\\"))
            TRY(read_escape(parser));
        else
            buffer_putc(&parser->string, *parser->at++);
    }
    TRY(buffer_check(&parser->string));
    TRY_ALLOC(*string = arena_string(parser->arena, buffer_string(&parser->string)));
    return NULL;
}

static struct error *read_value(struct parser *parser, struct json_node *node, unsigned depth);

static struct error *read_children(struct parser *parser, struct json_node *parent, bool have_keys,
                                   unsigned depth)
{
    const char *closing = have_keys ? "}" : "]";
    const struct json_node **link = &parent->first;

    if (depth > DEEPEST)
        return expected(parser, "less nesting");
    if (take_token(parser, closing))
        return NULL;
    do {
        struct json_node *child = arena_new(parser->arena, struct json_node);
        TRY_ALLOC(*link = child);
        *child = (struct json_node){.key = ""};
        link = &child->next;
        if (have_keys) {
            TRY(take_token(parser, "\"") ? read_string(parser, &child->key)
                                         : expected(parser, "a name"));
            TRY(take_token(parser, ":") ? NULL : expected(parser, "':'"));
        }
        TRY(read_value(parser, child, depth));
    } while (take_token(parser, ","));
    return take_token(parser, closing) ? NULL : expected(parser, have_keys ? "'}'" : "']'");
}

static struct error *read_value(struct parser *parser, struct json_node *node, unsigned depth)
{
    if (take_token(parser, "\""))
        return read_string(parser, &node->string);
    if (take(parser, "{") || take(parser, "["))
        return read_children(parser, node, parser->at[-1] == '{', depth + 1);
    bool is_scalar = take(parser, "true") || take(parser, "false") || take(parser, "null") ||
                     take_any_of(parser, "+-.0123456789Ee") > 0;
    return is_scalar ? NULL : expected(parser, "a value");
}

struct error *json_tree_parse(struct arena *arena, const char *text, size_t size,
                              const struct json_node **root)
{
    CLEANUP(parser_deinit) struct parser parser = {text, text, text + size, arena};
    struct json_node *node = arena_new(arena, struct json_node);

    *root = NULL;
    TRY_ALLOC(node);
    *node = (struct json_node){.key = ""};
    take(&parser, "\xef\xbb\xbf");
    TRY(read_value(&parser, node, 0));
    take_token(&parser, "");
    if (parser.at < parser.end)
        return expected(&parser, "the end");
    *root = node;
    return NULL;
}

const struct json_node *json_member(const struct json_node *object, const char *key)
{
    json_for_each (member, object) {
        if (strcmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

const char *json_member_text(const struct json_node *object, const char *key)
{
    const struct json_node *member = json_member(object, key);

    return member && member->string ? member->string : "";
}
