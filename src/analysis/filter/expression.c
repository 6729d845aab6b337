#include "analysis/filter/expression.h"

#include <strings.h>

#include "base/limits.h"
#include "base/match.h"
#include "base/unicode.h"

#define SPACES " \t\r\n"
#define OPERATOR_CHARACTERS "=!<>~&|"

struct parser {
    struct expression *expression;
    const char *source;
    const char *at;
    unsigned depth;
};

/* Each spelling comes before those that begin it. */
static const struct {
    const char *spelling;
    enum relation relation;
    bool is_negated;
} operators[] = {
    {"==", RELATION_EQUAL},         {"!=", RELATION_EQUAL, true}, {"=~", RELATION_MATCHES},
    {"!~", RELATION_MATCHES, true}, {"<=", RELATION_AT_MOST},     {">=", RELATION_AT_LEAST},
    {"=", RELATION_EQUAL},          {"<", RELATION_LESS},         {">", RELATION_GREATER},
    {"~", RELATION_MATCHES},        {"&", RELATION_HAS_BITS},
};

static struct error *parse_joined(struct parser *parser, enum term_kind kind, struct term *term);
static struct error *parse_operand(struct parser *parser, struct term *term);

void expression_deinit(struct expression *expression)
{
    vec_deinit(&expression->comparisons);
    arena_deinit(&expression->arena);
}

static void point_at(struct buffer *out, const struct token *token)
{
    const char *end = token->source + token->offset;
    size_t column = 1;
    size_t width = 0;

    for (const char *at = token->source; at < end; column++)
        width += MAX(character_width(utf8_next(&at, end)), 1);
    buffer_printf(out, " (column %zu)\n    ", column);
    for (const char *at = token->source; *at; at++)
        buffer_append(out, strchr(SPACES, *at) ? " " : at, 1);
    buffer_puts(out, "\n    ");
    buffer_repeat(out, ' ', width);
    buffer_putc(out, '^');
}

struct error *token_error(const struct token *token, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer message = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    if (token->source)
        point_at(&message, token);
    TRY(buffer_check(&message));
    return error_usage("%s", buffer_string(&message));
}

/* Steps to the next token, and gives its place. */
static struct token next_token(struct parser *parser)
{
    parser->at += strspn(parser->at, SPACES);
    return (struct token){"", parser->source, (size_t)(parser->at - parser->source)};
}

static struct error *expected(struct parser *parser, const char *what)
{
    struct token place = next_token(parser);
    return token_error(&place, "expected %s", what);
}

static bool accept_symbol(struct parser *parser, const char *symbol)
{
    next_token(parser);
    if (!starts_with(parser->at, symbol))
        return false;
    parser->at += strlen(symbol);
    return true;
}

/* Logical operators also have a spelling that needs no quotes in a shell. */
static bool accept_logical(struct parser *parser, const char *symbol, const char *word)
{
    size_t length = strlen(word);

    if (accept_symbol(parser, symbol))
        return true;
    if (strncasecmp(parser->at, word, length) != 0 || !strchr(SPACES "(", parser->at[length]))
        return false;
    parser->at += length;
    return true;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* A backslash escapes only the quote and itself, so that paths can be typed as they are. */
static struct error *parse_quoted(struct parser *parser, struct token *token)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    char quote = *parser->at++;

    for (; *parser->at != quote; parser->at++) {
        if (!*parser->at)
            return token_error(token, "this quote is never closed");
        if (*parser->at == '\\' && (parser->at[1] == quote || parser->at[1] == '\\'))
            parser->at++;
        buffer_putc(&text, *parser->at);
    }
    parser->at++;
    return arena_take_text(&parser->expression->arena, &text, &token->text);
}

static struct error *take_bare(struct parser *parser, size_t length, struct token *token)
{
    TRY_ALLOC(token->text = arena_copy(&parser->expression->arena, parser->at, length));
    parser->at += length;
    return NULL;
}

static struct error *parse_name(struct parser *parser, struct token *name)
{
    *name = next_token(parser);
    if (is_quote(*parser->at))
        return parse_quoted(parser, name);
    size_t length = strcspn(parser->at, SPACES OPERATOR_CHARACTERS "()\"'");
    return length > 0 ? take_bare(parser, length, name) : expected(parser, "a field's name");
}

/* A bare value may be a type or a signature, with brackets of any kind. */
static size_t bare_value_length(const char *text)
{
    size_t length = 0;

    if (strchr(OPERATOR_CHARACTERS, *text))
        return 0;
    for (int open = 0; !strchr(SPACES, text[length]); length++) {
        open += (text[length] == '(') - (text[length] == ')');
        if (open < 0 || starts_with(text + length, "&&") || starts_with(text + length, "||"))
            break;
    }
    return length;
}

static struct error *parse_value(struct parser *parser, struct comparison *comparison)
{
    comparison->value = next_token(parser);
    if (is_quote(*parser->at))
        return parse_quoted(parser, &comparison->value);
    size_t length = bare_value_length(parser->at);
    if (length == 0)
        return expected(parser, "a value");
    TRY(take_bare(parser, length, &comparison->value));
    if (comparison->relation == RELATION_EQUAL && strpbrk(comparison->value.text, "*?"))
        comparison->relation = RELATION_MATCHES;
    return NULL;
}

static struct error *parse_comparison(struct parser *parser, struct comparison *comparison)
{
    TRY(parse_name(parser, &comparison->name));
    comparison->value = next_token(parser);
    if (starts_with(parser->at, "&&"))
        return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
        if (accept_symbol(parser, operators[i].spelling)) {
            comparison->relation = operators[i].relation;
            comparison->is_negated = operators[i].is_negated;
            return parse_value(parser, comparison);
        }
    }
    return NULL;
}

static struct error *parse_negation(struct parser *parser, struct term *term)
{
    term->kind = TERM_NOT;
    TRY_ALLOC(term->first_operand = arena_new(&parser->expression->arena, struct term));
    return parse_operand(parser, term->first_operand);
}

static struct error *parse_operand(struct parser *parser, struct term *term)
{
    struct token start = next_token(parser);

    /* This bounds every recursion over terms. */
    CLEANUP(error_cleanup)
    struct error *too_deep = check_limit(MAX_EXPRESSION_DEPTH, parser->depth++);
    if (too_deep)
        return token_error(&start, "%s", too_deep->message);
    if (accept_logical(parser, "!", "not")) {
        TRY(parse_negation(parser, term));
    } else if (accept_symbol(parser, "(")) {
        TRY(parse_joined(parser, TERM_ANY, term));
        if (!accept_symbol(parser, ")"))
            return expected(parser, "')'");
    } else {
        *term = (struct term){TERM_COMPARISON, parser->expression->comparisons.count};
        TRY(vec_push(&parser->expression->comparisons, (struct comparison){0}));
        TRY(parse_comparison(parser, vec_last(&parser->expression->comparisons)));
    }
    parser->depth--;
    return NULL;
}

/* A list of alternatives, each of which is a list of operands that must all hold. */
static struct error *parse_joined(struct parser *parser, enum term_kind kind, struct term *term)
{
    bool is_any = kind == TERM_ANY;
    struct term **last = &term->first_operand;

    term->kind = kind;
    do {
        struct term *operand;
        TRY_ALLOC(*last = operand = arena_new(&parser->expression->arena, struct term));
        TRY(is_any ? parse_joined(parser, TERM_ALL, operand) : parse_operand(parser, operand));
        last = &operand->next;
    } while (is_any ? accept_logical(parser, "||", "or") : accept_logical(parser, "&&", "and"));
    return NULL;
}

struct error *expression_require(struct expression *expression, const char *source)
{
    struct parser parser = {.expression = expression};
    struct term *condition;

    TRY_ALLOC(parser.at = parser.source = arena_string(&expression->arena, source));
    TRY_ALLOC(condition = arena_new(&expression->arena, struct term));
    TRY(parse_joined(&parser, TERM_ANY, condition));
    if (*parser.at) {
        return error_hint(expected(&parser, "an operator or the end"),
                          "The operators are == != < <= > >= ~ !~ & && || and !. "
                          "A value with spaces needs quotes.");
    }
    condition->next = expression->root.first_operand;
    expression->root.first_operand = condition;
    return NULL;
}
