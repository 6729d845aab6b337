#include "capture/masking/sql.h"

#include <ctype.h>
#include <strings.h>

#include "base/match.h"

enum {
    MAX_STATEMENT = 16 << 10 /* bytes */
};

struct token {
    enum {
        TOKEN_BLANK,
        TOKEN_KEPT,
        TOKEN_LITERAL,
    } kind;
    const char *start;
    const char *end; /* NULL if it is in doubt */
};

struct scanner {
    bool is_mysql;
    struct token last; /* that was not blank */
    bool is_in_values; /* after IN or VALUES */
    bool is_in_brackets;
};

static bool is_word_part(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80 || (c && strchr("_@#$", c));
}

/* In PostgreSQL, @ and # are operators, which a literal in dollars may follow. */
static const char *word_end(const char *at)
{
    for (; is_word_part(*at); at++) {
        if (strchr("@#", *at) && at[1] == '$')
            return at + 1;
    }
    return at;
}

/* `words` have a space after each. */
static bool is_one_of(struct token token, const char *words)
{
    size_t size = (size_t)(token.end - token.start);

    for (; *words && token.kind == TOKEN_KEPT; words += strcspn(words, " ") + 1) {
        if (strcspn(words, " ") == size && strncasecmp(words, token.start, size) == 0)
            return true;
    }
    return false;
}

/*
 * A backslash before a quote escapes it in some dialects, and ends the literal in others. A word
 * right after the end is the mark of a quote that nobody has escaped, as in 'O'Brien'.
 */
static const char *quoted_end(const char *start, bool trusts_backslash)
{
    for (const char *at = start + 1; (at = strchr(at, *start)); at += 2) {
        if (at[-1] == '\\' && !trusts_backslash)
            return NULL;
        if (at[1] != *start)
            return is_word_part(at[1]) ? NULL : at + 1;
    }
    return NULL;
}

static bool begins_line_comment(const struct scanner *scanner, const char *at)
{
    if (scanner->is_mysql)
        return *at == '#' || (starts_with(at, "--") && (unsigned char)at[2] <= ' ');
    return starts_with(at, "--");
}

/* A lone carriage return ends it in some dialects, and in SQL Server [a--b] is a name. */
static const char *line_comment_end(const struct scanner *scanner, const char *start)
{
    const char *end = start + strcspn(start, "\r\n");
    const char *next = end + strspn(end, "\r");

    return scanner->is_in_brackets || (*next && *next != '\n') ? NULL : end;
}

/* Comments nest in some dialects. */
static const char *comment_end(const char *start)
{
    const char *end = strstr(start + 2, "*/");

    return end && !memmem(start + 2, (size_t)(end - start - 1), "/*", 2) ? end + 2 : NULL;
}

static const char *number_end(const char *at)
{
    while (is_word_part(*at) || *at == '.' ||
           ((*at == '+' || *at == '-') && tolower(at[-1]) == 'e'))
        at++;
    return at;
}

static struct token scan_string(const struct scanner *scanner, const char *start, const char *quote)
{
    bool is_escape = !scanner->is_mysql && is_one_of(scanner->last, "ESCAPE ");

    return (struct token){TOKEN_LITERAL, start, quoted_end(quote, is_escape)};
}

/* It is a name by the standard, a string in MySQL, and either in SQLite. */
static struct token scan_double_quoted(const struct scanner *scanner, const char *at)
{
    const char *end = quoted_end(at, false);
    bool is_qualified = is_one_of(scanner->last, ". ") || (end && *end == '.');
    bool is_value = scanner->is_in_values ||
                    is_one_of(scanner->last, "= < > | LIKE GLOB MATCH BETWEEN THEN ELSE PASSWORD ");

    return (struct token){
        scanner->is_mysql || (is_value && !is_qualified) ? TOKEN_LITERAL : TOKEN_KEPT, at, end};
}

/* PostgreSQL's $tag$...$tag$, or else a parameter. */
static struct token scan_dollar(const char *at)
{
    const char *end = word_end(at), *tag_end = memchr(at + 1, '$', (size_t)(end - at - 1));

    /* SQL Server's $12.50 is money. */
    if (!tag_end && *end == '.' && isdigit((unsigned char)at[1]))
        return (struct token){TOKEN_LITERAL, at, number_end(at)};
    if (!tag_end)
        return (struct token){TOKEN_KEPT, at, end};
    size_t size = (size_t)(++tag_end - at);
    for (end = tag_end; (end = strchr(end, '$')) && strncmp(end, at, size) != 0;)
        end++;
    return (struct token){TOKEN_LITERAL, at, end ? end + size : NULL};
}

static struct token scan_word(const struct scanner *scanner, const char *at)
{
    struct token word = {TOKEN_KEPT, at, word_end(at)};
    bool has_quote = *word.end == '\'';

    /* Oracle has passwords without quotes, and quotes of one's own choice. */
    if (is_one_of(word, has_quote ? "Q NQ " : "IDENTIFIED "))
        return (struct token){0};
    if (has_quote && (is_one_of(word, "N E X B ") || *at == '_'))
        return scan_string(scanner, at, word.end);
    /* In SQL Server, [it's] is a name. */
    return has_quote && scanner->is_in_brackets ? (struct token){0} : word;
}

static struct token scan(const struct scanner *scanner, const char *at)
{
    if (isspace((unsigned char)*at))
        return (struct token){TOKEN_BLANK, at, at + 1};
    if (begins_line_comment(scanner, at))
        return (struct token){TOKEN_BLANK, at, line_comment_end(scanner, at)};
    if (at[0] == '/' && at[1] == '*')
        return (struct token){TOKEN_BLANK, at, comment_end(at)};
    if (isdigit((unsigned char)at[*at == '.']))
        return (struct token){TOKEN_LITERAL, at, number_end(at)};
    switch (*at) {
    case '\'':
        return scan_string(scanner, at, at);
    case '"':
        return scan_double_quoted(scanner, at);
    case '`':
        return (struct token){TOKEN_KEPT, at, quoted_end(at, true)};
    case '$':
        return scan_dollar(at);
    default:
        return is_word_part(*at) ? scan_word(scanner, at) : (struct token){TOKEN_KEPT, at, at + 1};
    }
}

static void note_token(struct scanner *scanner, struct token token)
{
    scanner->last = token;
    if (is_one_of(token, "IN VALUES "))
        scanner->is_in_values = true;
    else if (is_one_of(token, "; SELECT FROM WHERE AND OR ON ORDER GROUP RETURNING "))
        scanner->is_in_values = false;
    if (is_one_of(token, "[ ] "))
        scanner->is_in_brackets = *token.start == '[';
}

void append_masked_sql(struct buffer *out, const char *sql, bool is_mysql)
{
    struct scanner scanner = {is_mysql};
    size_t start = out->size, list_end = 0; /* of the last literal, while only a comma follows */
    size_t first_quote = SIZE_MAX;          /* after a stray one, literals have passed for words */
    bool owes_space = false;

    while (*sql) {
        struct token token = scan(&scanner, sql);
        if (!token.end || out->size - start > MAX_STATEMENT) {
            out->size = token.end ? out->size : MIN(out->size, first_quote);
            buffer_puts(out, " ...");
            return;
        }
        sql = token.end;
        if (token.kind == TOKEN_LITERAL && strchr("'\"", sql[-1]))
            first_quote = MIN(first_quote, out->size);
        if (token.kind == TOKEN_BLANK) {
            owes_space = out->size > start;
            continue;
        }
        buffer_repeat(out, ' ', TAKE_AND_RESET(owes_space, false));
        if (token.kind == TOKEN_KEPT) {
            buffer_append(out, token.start, (size_t)(token.end - token.start));
            list_end = *token.start == ',' ? list_end : 0;
        } else if (list_end > 0 && is_one_of(scanner.last, ", ")) {
            out->size = list_end;
        } else {
            buffer_putc(out, '?');
            list_end = out->size;
        }
        note_token(&scanner, token);
    }
}
