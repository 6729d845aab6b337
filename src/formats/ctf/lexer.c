#include "formats/ctf/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/limits.h"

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

static struct error *read_string(struct tsdl_lexer *lexer)
{
    while (!take_literal(&lexer->rest, "\"")) {
        bool is_escaped = take_literal(&lexer->rest, "\\");
        if (peek(lexer) <= 0 || peek(lexer) == '\n')
            return tsdl_error(lexer->line, "a string has no end");
        char character = (char)cursor_u8(&lexer->rest);
        buffer_u8(&lexer->text, (uint8_t)(is_escaped ? unescape(character) : character));
    }
    return NULL;
}

static struct error *read_word_or_number(struct tsdl_lexer *lexer)
{
    char *suffix;

    while (isalnum(peek(lexer)) || peek(lexer) == '_')
        buffer_u8(&lexer->text, cursor_u8(&lexer->rest));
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
        return tsdl_error(lexer->line, "the byte 0x%02x has no place here", *start);
    if (!take_literal(&lexer->rest, ":=") && !take_literal(&lexer->rest, "..."))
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
    } else if (take_literal(&lexer->rest, "\"")) {
        lexer->token = TSDL_STRING;
        TRY(read_string(lexer));
    } else if (isalnum(first) || first == '_') {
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
    return lexer->token != TSDL_STRING && strcmp(buffer_string(&lexer->text), text) == 0;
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
