/* The syntax of a condition: comparisons, joined by &&, || and !. See docs/events.md. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

enum relation {
    RELATION_IS_SET, /* a name alone */
    RELATION_EQUAL,
    RELATION_LESS,
    RELATION_AT_MOST,
    RELATION_GREATER,
    RELATION_AT_LEAST,
    RELATION_MATCHES,
    RELATION_HAS_BITS,
};

/* A name or a value, without its quotes, and where it was typed. */
struct token {
    const char *text;
    const char *source;
    size_t offset;
};

struct comparison {
    struct token name;
    struct token value;
    enum relation relation;
    bool is_negated; /* != and !~, which unlike ! hold only where the field exists */
};

enum term_kind {
    TERM_ALL,
    TERM_ANY,
    TERM_NOT,
    TERM_COMPARISON
};

struct term {
    enum term_kind kind;
    size_t comparison; /* its index in the expression */
    struct term *first_operand;
    struct term *next;
};

/* Zero-initialised, it is always true. */
struct expression {
    struct term root;
    VEC(struct comparison) comparisons;
    struct arena arena;
};

void expression_deinit(struct expression *expression);

/* Adds a condition that must hold as well. A fault is a usage error that points at its column. */
MUST_USE struct error *expression_require(struct expression *expression, const char *source);

typedef bool comparison_tester(const void *context, size_t comparison);

/* It is inline so that a caller's tester can be too. */
static inline bool term_holds(const struct term *term, comparison_tester *test, const void *context)
{
    bool deciding = term->kind == TERM_ANY;

    if (term->kind == TERM_COMPARISON)
        return test(context, term->comparison);
    if (term->kind == TERM_NOT)
        return !term_holds(term->first_operand, test, context);
    for (const struct term *operand = term->first_operand; operand; operand = operand->next) {
        if (term_holds(operand, test, context) == deciding)
            return deciding;
    }
    return !deciding;
}

/* A usage error that shows the token's expression with a mark below it, if it is part of one. */
MUST_USE PRINTF_LIKE(2) struct error *token_error(const struct token *token, const char *format,
                                                  ...);
