/* The parts of TSDL's grammar that metadata.c builds on: values, types and their names. */
#pragma once

#include "base/intern.h"
#include "formats/ctf/lexer.h"
#include "formats/ctf/metadata.h"

struct tsdl_parser {
    struct tsdl_lexer lexer;
    struct arena *arena;
    struct growth *growth;
    unsigned depth;
    struct interner names;                /* of types: "uint8_t", "struct header" */
    VEC(const struct ctf_field *) types;  /* by name; NULL outside the name's block */
    VEC(struct tsdl_hidden) hidden_types; /* what the names meant before their blocks */
};

struct tsdl_hidden {
    uint32_t name;
    const struct ctf_field *type;
};

void tsdl_parser_deinit(struct tsdl_parser *parser);

/* `KEY = VALUE;` or `KEY := TYPE;` */
struct tsdl_entry {
    const char *key;
    unsigned line;
    const char *text; /* a string, a character or a path; "" for anything else */
    bool is_number;
    uint64_t number; /* a negative one in two's complement */
    struct ctf_field *type;
};

typedef struct error *tsdl_entry_handler(void *context, const struct tsdl_entry *entry);

/* Parses `{ ENTRY... }`. */
MUST_USE struct error *tsdl_parse_entries(struct tsdl_parser *parser, tsdl_entry_handler *handler,
                                          void *context);

/* Parses a typedef, a typealias, or the definition of a named type, with its semicolon. */
MUST_USE struct error *tsdl_parse_definition(struct tsdl_parser *parser);

MUST_USE struct error *tsdl_entry_number(const struct tsdl_entry *entry, uint64_t *number);
MUST_USE struct error *tsdl_entry_byte_order(const struct tsdl_entry *entry,
                                             enum ctf_byte_order *order);

/* These two are the handlers for the attributes of an integer and of a floating-point number. */
tsdl_entry_handler tsdl_set_integer, tsdl_set_real;

MUST_USE struct error *tsdl_set_alignment(struct ctf_field *type, uint64_t bits, unsigned line);
