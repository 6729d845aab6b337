#include "formats/ctf/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/unicode.h"

enum {
    LAST_CODE_POINT = 0x10ffff
};

static bool take_literal(struct cursor *rest, const char *literal)
{
    size_t size = strlen(literal);

    return cursor_left(rest) >= size && memcmp(rest->at, literal, size) == 0 &&
           cursor_take(rest, size);
}

static int peek(const struct tsdl_lexer *lexer)
{
    return cursor_left(&lexer->rest) > 0 ? *lexer->rest.at : -1;
}

static void step(struct tsdl_lexer *lexer)
{
    lexer->line += cursor_u8(&lexer->rest) == '\n';
}

static struct error *skip_blanks(struct tsdl_lexer *lexer)
{
    for (;;) {
        unsigned line = lexer->line;
        if (peek(lexer) == '\0' || isspace(peek(lexer))) {
            step(lexer);
        } else if (take_literal(&lexer->rest, "//")) {
            while (peek(lexer) >= 0 && peek(lexer) != '\n')
                step(lexer);
        } else if (take_literal(&lexer->rest, "/*")) {
            for (; !take_literal(&lexer->rest, "*/"); step(lexer)) {
                if (peek(lexer) < 0)
                    return tsdl_error(line, "a comment has no end");
            }
        } else {
            return NULL;
        }
    }
}

static char unescape(char letter)
{
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    const char *found = letter ? strchr(letters, letter) : NULL;

    return *(found ? &meanings[found - letters] : &letter);
}

/* Takes up to `most` digits, while the number stays within `largest`. Gives how many it took. */
static unsigned take_digits(struct tsdl_lexer *lexer, unsigned base, unsigned most,
                            uint32_t largest, uint32_t *number)
{
    unsigned count = 0;

    for (*number = 0; count < most && isxdigit(peek(lexer)); count++) {
        unsigned digit = isdigit(peek(lexer)) ? peek(lexer) - '0' : tolower(peek(lexer)) - 'a' + 10;
        if (digit >= base || *number * base + digit > largest)
            break;
        *number = *number * base + digit;
        step(lexer);
    }
    return count;
}

static bool is_at_universal_name(const struct tsdl_lexer *lexer)
{
    return cursor_left(&lexer->rest) >= 2 && lexer->rest.at[0] == '\\' &&
           tolower(lexer->rest.at[1]) == 'u';
}

/* \u00e9 or \U0001f600 */
static struct error *read_universal_name(struct tsdl_lexer *lexer)
{
    unsigned digits = cursor_u16(&lexer->rest) >> 8 == 'u' ? 4 : 8;
    uint32_t point;

    if (take_digits(lexer, 16, digits, LAST_CODE_POINT, &point) < digits || point == 0 ||
        !is_character(point))
        return tsdl_error(lexer->line, "a universal character name is not a valid character");
    utf8_append(&lexer->text, point);
    return NULL;
}

/* From after its backslash. */
static uint8_t read_escape(struct tsdl_lexer *lexer)
{
    uint32_t number;

    if (take_literal(&lexer->rest, "x"))
        return take_digits(lexer, 16, UINT_MAX, UINT8_MAX, &number) ? (uint8_t)number : 'x';
    if (take_digits(lexer, 8, 3, UINT8_MAX, &number))
        return (uint8_t)number;
    return (uint8_t)unescape((char)cursor_u8(&lexer->rest));
}

/* From after its opening quote. As in C, its text ends at a NUL. */
static struct error *read_literal(struct tsdl_lexer *lexer, const char *quote)
{
    unsigned line = lexer->line;

    lexer->number = 0;
    while (!take_literal(&lexer->rest, quote)) {
        if (peek(lexer) <= 0)
            return tsdl_error(line, "a %s has no end", *quote == '"' ? "string" : "character");
        lexer->line += peek(lexer) == '\n';
        if (is_at_universal_name(lexer))
            TRY(read_universal_name(lexer));
        else
            buffer_u8(&lexer->text, take_literal(&lexer->rest, "\\") ? read_escape(lexer)
                                                                     : cursor_u8(&lexer->rest));
    }
    for (size_t i = 0; i < lexer->text.size; i++)
        lexer->number = lexer->number << 8 | (uint8_t)lexer->text.data[i];
    return NULL;
}

static struct error *read_word_or_number(struct tsdl_lexer *lexer)
{
    char *suffix;

    while (isalnum(peek(lexer)) || peek(lexer) == '_' || is_at_universal_name(lexer)) {
        if (peek(lexer) == '\\')
            TRY(read_universal_name(lexer));
        else
            buffer_u8(&lexer->text, cursor_u8(&lexer->rest));
    }
    if (lexer->token == TSDL_WORD)
        return NULL;
    const char *text = buffer_string(&lexer->text);
    errno = 0;
    lexer->number = strtoull(text, &suffix, 0);
    if (errno || suffix[strspn(suffix, "uUlL")])
        return tsdl_error(lexer->line, "'%.40s' is not a number of 64 bits", text);
    return NULL;
}

static struct error *read_sign(struct tsdl_lexer *lexer)
{
    const uint8_t *start = lexer->rest.at;

    if (!ispunct(*start))
        return tsdl_error(lexer->line, "the byte 0x%02x is not allowed here", *start);
    if (!take_literal(&lexer->rest, ":=") && !take_literal(&lexer->rest, "->") &&
        !take_literal(&lexer->rest, "..."))
        step(lexer);
    buffer_append(&lexer->text, start, (size_t)(lexer->rest.at - start));
    return NULL;
}

struct error *tsdl_advance(struct tsdl_lexer *lexer)
{
    TRY(skip_blanks(lexer));
    buffer_clear(&lexer->text);

    int first = peek(lexer);
    if (first < 0) {
        lexer->token = TSDL_END;
    } else if (take_literal(&lexer->rest, "\"") || take_literal(&lexer->rest, "L\"")) {
        lexer->token = TSDL_STRING;
        TRY(read_literal(lexer, "\""));
    } else if (take_literal(&lexer->rest, "'") || take_literal(&lexer->rest, "L'")) {
        lexer->token = TSDL_CHARACTER;
        TRY(read_literal(lexer, "'"));
    } else if (isalnum(first) || first == '_' || is_at_universal_name(lexer)) {
        lexer->token = isdigit(first) ? TSDL_NUMBER : TSDL_WORD;
        TRY(read_word_or_number(lexer));
    } else {
        lexer->token = TSDL_SIGN;
        TRY(read_sign(lexer));
    }
    TRY(buffer_check(&lexer->text));
    return tsdl_at(lexer->line, check_limit(MAX_NAME_SIZE, lexer->text.size));
}

bool tsdl_is(const struct tsdl_lexer *lexer, const char *text)
{
    return (lexer->token == TSDL_WORD || lexer->token == TSDL_SIGN) &&
           strcmp(buffer_string(&lexer->text), text) == 0;
}

struct error *tsdl_expect(struct tsdl_lexer *lexer, const char *text)
{
    char quoted[32];

    if (tsdl_is(lexer, text))
        return tsdl_advance(lexer);
    snprintf(quoted, sizeof(quoted), "'%s'", text);
    return tsdl_unexpected(lexer, quoted);
}

struct error *tsdl_skip(struct tsdl_lexer *lexer, const char *text)
{
    return tsdl_is(lexer, text) ? tsdl_advance(lexer) : NULL;
}

struct error *tsdl_unexpected(const struct tsdl_lexer *lexer, const char *wanted)
{
    if (lexer->token == TSDL_END)
        return tsdl_error(lexer->line, "expected %s, but the text ends", wanted);
    return tsdl_error(lexer->line, "expected %s, not '%.40s'", wanted, buffer_string(&lexer->text));
}
