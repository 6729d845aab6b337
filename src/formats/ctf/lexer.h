/* The tokens of TSDL, which are those of C. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum tsdl_token {
    TSDL_END,
    TSDL_WORD,
    TSDL_NUMBER,
    TSDL_STRING,
    TSDL_CHARACTER, /* 'x', which has both a text and a number */
    TSDL_SIGN,      /* one character, ":=", "->" or "..." */
};

/* Set `rest`, and `line` to 1, then advance to the first token. */
struct tsdl_lexer {
    struct cursor rest;
    unsigned line;
    enum tsdl_token token;
    struct buffer text; /* of the token; a literal's is unescaped */
    uint64_t number;
};

#define tsdl_at(line, error) error_context(error, "line %u", line)
#define tsdl_error(line, ...) tsdl_at(line, error_new(__VA_ARGS__))

MUST_USE struct error *tsdl_advance(struct tsdl_lexer *lexer);

/* Whether the token is this word or sign. */
bool tsdl_is(const struct tsdl_lexer *lexer, const char *text);

/* Both step over this word or sign. Its absence is an error only to the first. */
MUST_USE struct error *tsdl_expect(struct tsdl_lexer *lexer, const char *text);
MUST_USE struct error *tsdl_skip(struct tsdl_lexer *lexer, const char *text);

/* Says that the token stands where `wanted` should. */
MUST_USE struct error *tsdl_unexpected(const struct tsdl_lexer *lexer, const char *wanted);
