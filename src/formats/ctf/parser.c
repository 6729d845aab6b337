#include "formats/ctf/parser.h"

#include "base/match.h"

/* It only bounds the recursion. Binding is stricter, with the types that are used. */
enum {
    MAX_NESTING = 2 * (MAX_CTF_DEPTH + 1)
};

#define CONST_SUFFIX " const"

typedef VEC(struct ctf_field) field_list;

static struct error *parse_type(struct tsdl_parser *parser, struct ctf_field *type);

void tsdl_parser_deinit(struct tsdl_parser *parser)
{
    buffer_deinit(&parser->lexer.text);
    interner_deinit(&parser->names);
    vec_deinit(&parser->types);
    vec_deinit(&parser->hidden_types);
}

/* A letter or two may declare a field, and compressed they take far less. */
static struct error *count_declared(struct tsdl_parser *parser)
{
    return tsdl_at(parser->lexer.line, growth_add(parser->growth, sizeof(struct ctf_field)));
}

static struct error *define(struct tsdl_parser *parser, const char *name,
                            const struct ctf_field *type)
{
    uint32_t id;

    TRY(intern_string(&parser->names, name, &id));
    TRY(vec_extend_to(&parser->types, (size_t)id + 1));
    TRY(vec_push(&parser->hidden_types, (struct tsdl_hidden){id, parser->types.items[id]}));
    TRY_ALLOC(parser->types.items[id] = arena_copy(parser->arena, type, sizeof(*type)));
    return NULL;
}

static const struct ctf_field *find_type(const struct tsdl_parser *parser, const char *name,
                                         size_t length)
{
    uint32_t id;

    return interner_find(&parser->names, name, length, &id) ? parser->types.items[id] : NULL;
}

/* A constant type is the plain one, unless it has a definition of its own. */
static struct error *look_up(struct tsdl_parser *parser, const char *name, struct ctf_field *type)
{
    const struct ctf_field *found = find_type(parser, name, strlen(name));

    if (!found && ends_with(name, CONST_SUFFIX))
        found = find_type(parser, name, strlen(name) - strlen(CONST_SUFFIX));
    if (!found)
        return tsdl_error(parser->lexer.line, "the type '%.60s' is not defined", name);
    *type = *found;
    return NULL;
}

/* Steps over the closing brace, and forgets the types that were named since `mark`. */
static struct error *end_block(struct tsdl_parser *parser, size_t mark)
{
    for (; parser->hidden_types.count > mark; parser->hidden_types.count--) {
        const struct tsdl_hidden *hidden = vec_last(&parser->hidden_types);
        parser->types.items[hidden->name] = hidden->type;
    }
    return tsdl_advance(&parser->lexer);
}

/* Adds the token to `text`, and steps over it. */
static struct error *collect(struct tsdl_lexer *lexer, struct buffer *text)
{
    buffer_append(text, lexer->text.data, lexer->text.size);
    TRY(buffer_check(text));
    TRY(tsdl_at(lexer->line, check_limit(MAX_NAME_SIZE, text->size)));
    return tsdl_advance(lexer);
}

static struct error *take_text(struct tsdl_parser *parser, const char **text)
{
    TRY(count_declared(parser));
    TRY_ALLOC(*text = arena_string(parser->arena, buffer_string(&parser->lexer.text)));
    return tsdl_advance(&parser->lexer);
}

/* Words joined by dots, or by arrows, which mean the same. */
static struct error *parse_path(struct tsdl_parser *parser, const char **path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct tsdl_lexer *lexer = &parser->lexer;

    for (;;) {
        if (lexer->token != TSDL_WORD)
            return tsdl_unexpected(lexer, "a name");
        TRY(collect(lexer, &text));
        if (!tsdl_is(lexer, ".") && !tsdl_is(lexer, "->"))
            break;
        buffer_putc(&text, '.');
        TRY(tsdl_advance(lexer));
    }
    TRY_ALLOC(*path = arena_string(parser->arena, buffer_string(&text)));
    return NULL;
}

static struct error *close_parentheses(struct tsdl_lexer *lexer, size_t count)
{
    for (; count > 0; count--)
        TRY(tsdl_expect(lexer, ")"));
    return NULL;
}

/* A literal or a path, within any signs and parentheses. It sets the entry's text and number. */
static struct error *parse_value(struct tsdl_parser *parser, struct tsdl_entry *value)
{
    struct tsdl_lexer *lexer = &parser->lexer;
    size_t parentheses = 0;
    bool is_negative = false;

    while (tsdl_is(lexer, "(") || tsdl_is(lexer, "-") || tsdl_is(lexer, "+")) {
        parentheses += tsdl_is(lexer, "(");
        is_negative ^= tsdl_is(lexer, "-");
        TRY(tsdl_advance(lexer));
    }
    value->text = "";
    value->is_number = lexer->token == TSDL_NUMBER || lexer->token == TSDL_CHARACTER;
    value->number = !value->is_number ? 0 : is_negative ? -lexer->number : lexer->number;
    if (lexer->token == TSDL_NUMBER)
        TRY(tsdl_advance(lexer));
    else if (lexer->token == TSDL_WORD && !is_negative)
        TRY(parse_path(parser, &value->text));
    else if (lexer->token == TSDL_CHARACTER || (lexer->token == TSDL_STRING && !is_negative))
        TRY(take_text(parser, &value->text));
    else
        return tsdl_unexpected(lexer, "a value");
    return close_parentheses(lexer, parentheses);
}

static struct error *parse_number(struct tsdl_parser *parser, uint64_t *number)
{
    struct tsdl_entry value;

    TRY(parse_value(parser, &value));
    *number = value.number;
    if (value.is_number)
        return NULL;
    return tsdl_error(parser->lexer.line, "expected a number, not '%.40s'", value.text);
}

static bool is_at_type_keyword(const struct tsdl_lexer *lexer)
{
    static const char *const keywords[] = {"const", "char",     "double",     "float",    "int",
                                           "long",  "short",    "signed",     "unsigned", "void",
                                           "_Bool", "_Complex", "_Imaginary", "*"};

    for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
        if (tsdl_is(lexer, keywords[i]))
            return true;
    }
    return false;
}

static struct error *skip_const(struct tsdl_lexer *lexer, bool *is_const)
{
    for (; tsdl_is(lexer, "const"); *is_const = true)
        TRY(tsdl_advance(lexer));
    return NULL;
}

/* One word, or several of C's own as in "unsigned long". Wherever "const" is, it goes last. */
static struct error *parse_alias(struct tsdl_lexer *lexer, bool is_const, struct buffer *name)
{
    TRY(skip_const(lexer, &is_const));
    if (lexer->token != TSDL_WORD)
        return tsdl_unexpected(lexer, "a type");
    do {
        buffer_puts(name, name->size > 0 ? " " : "");
        TRY(collect(lexer, name));
        TRY(skip_const(lexer, &is_const));
    } while (is_at_type_keyword(lexer));
    buffer_puts(name, is_const ? CONST_SUFFIX : "");
    return buffer_check(name);
}

/*
 * Each of `[4]` and `[length]` makes an array of what the following ones make of the type. Between
 * them, the declarator's open parentheses may close.
 */
static struct error *parse_dimensions(struct tsdl_parser *parser, struct ctf_field *type,
                                      size_t *parentheses, unsigned depth)
{
    struct tsdl_lexer *lexer = &parser->lexer;
    struct ctf_field array = {CTF_ARRAY, .count = 1, .line = lexer->line};
    struct tsdl_entry length;

    for (; *parentheses > 0 && tsdl_is(lexer, ")"); --*parentheses)
        TRY(tsdl_advance(lexer));
    if (!tsdl_is(lexer, "["))
        return NULL;
    if (depth == MAX_NESTING)
        return tsdl_at(lexer->line, error_limit(MAX_CTF_DEPTH));
    TRY(count_declared(parser));
    TRY(tsdl_advance(lexer));
    TRY(parse_value(parser, &length));
    array.length = length.number;
    array.path = length.is_number ? NULL : length.text;
    TRY(tsdl_expect(lexer, "]"));
    TRY(parse_dimensions(parser, type, parentheses, depth + 1));
    TRY_ALLOC(array.members = arena_copy(parser->arena, type, sizeof(*type)));
    array.alignment = type->alignment;
    *type = array;
    return NULL;
}

/* `NAME[...]`. Without pointers, parentheses change nothing of what it means. */
static struct error *parse_declarator(struct tsdl_parser *parser, struct ctf_field *field)
{
    struct tsdl_lexer *lexer = &parser->lexer;
    unsigned line = lexer->line;
    size_t parentheses = 0;
    const char *name = "";

    for (; tsdl_is(lexer, "("); parentheses++)
        TRY(tsdl_advance(lexer));
    TRY(lexer->token == TSDL_WORD ? take_text(parser, &name) : tsdl_unexpected(lexer, "a name"));
    TRY(parse_dimensions(parser, field, &parentheses, 0));
    field->name = name;
    field->line = line;
    return close_parentheses(lexer, parentheses);
}

/* `TYPE DECLARATOR, ...;`, whose names are those of members, or without `members` of types. */
static struct error *parse_declaration(struct tsdl_parser *parser, field_list *members)
{
    struct tsdl_lexer *lexer = &parser->lexer;
    struct ctf_field type;

    TRY(parse_type(parser, &type));
    if (tsdl_is(lexer, "typedef")) {
        members = NULL;
        TRY(tsdl_advance(lexer));
    }
    while (lexer->token == TSDL_WORD || tsdl_is(lexer, "(")) {
        struct ctf_field field = type;
        TRY(parse_declarator(parser, &field));
        if (members)
            TRY(tsdl_at(field.line, check_limit(MAX_MEMBERS, members->count + 1)));
        TRY(members ? vec_push(members, field) : define(parser, field.name, &field));
        if (!tsdl_is(lexer, ","))
            break;
        TRY(tsdl_advance(lexer));
    }
    if (tsdl_is(lexer, ":"))
        return tsdl_error(lexer->line, "a bit-field in C's notation cannot be read");
    return tsdl_expect(lexer, ";");
}

struct error *tsdl_parse_definition(struct tsdl_parser *parser)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct tsdl_lexer *lexer = &parser->lexer;
    struct ctf_field type;

    if (!tsdl_is(lexer, "typealias")) {
        TRY(tsdl_skip(lexer, "const"));
        TRY(tsdl_skip(lexer, "typedef"));
        return parse_declaration(parser, NULL);
    }
    TRY(tsdl_advance(lexer));
    TRY(parse_type(parser, &type));
    TRY(parse_dimensions(parser, &type, &(size_t){0}, 0));
    TRY(tsdl_expect(lexer, ":="));
    TRY(parse_alias(lexer, false, &name));
    TRY(define(parser, buffer_string(&name), &type));
    return tsdl_expect(lexer, ";");
}

static bool is_at_typedef(const struct tsdl_lexer *lexer)
{
    return tsdl_is(lexer, "typealias") || tsdl_is(lexer, "typedef");
}

static bool is_at_compound(const struct tsdl_lexer *lexer)
{
    return tsdl_is(lexer, "struct") || tsdl_is(lexer, "variant") || tsdl_is(lexer, "enum");
}

static struct error *parse_entry(struct tsdl_parser *parser, struct tsdl_entry *entry)
{
    struct tsdl_lexer *lexer = &parser->lexer;

    *entry = (struct tsdl_entry){.line = lexer->line, .text = ""};
    TRY(parse_path(parser, &entry->key));
    if (tsdl_is(lexer, ":=")) {
        TRY(tsdl_advance(lexer));
        TRY_ALLOC(entry->type = arena_new(parser->arena, struct ctf_field));
        return parse_type(parser, entry->type);
    }
    TRY(tsdl_expect(lexer, "="));
    return parse_value(parser, entry);
}

struct error *tsdl_parse_entries(struct tsdl_parser *parser, tsdl_entry_handler *handler,
                                 void *context)
{
    struct tsdl_lexer *lexer = &parser->lexer;
    size_t mark = parser->hidden_types.count;
    struct tsdl_entry entry;

    TRY(tsdl_expect(lexer, "{"));
    while (!tsdl_is(lexer, "}")) {
        if (is_at_typedef(lexer) || is_at_compound(lexer) || tsdl_is(lexer, "const")) {
            TRY(tsdl_parse_definition(parser));
            continue;
        }
        TRY(parse_entry(parser, &entry));
        TRY(tsdl_expect(lexer, ";"));
        TRY(handler ? handler(context, &entry) : NULL);
    }
    return end_block(parser, mark);
}

static struct error *parse_scalar(struct tsdl_parser *parser, struct ctf_field *type)
{
    bool is_real = type->kind == CTF_REAL;

    TRY(tsdl_advance(&parser->lexer));
    TRY(tsdl_parse_entries(parser, is_real ? tsdl_set_real : tsdl_set_integer, type));
    if (type->bits == 0)
        return tsdl_error(type->line, "a number has no size");
    if (is_real && type->bits != 32 && type->bits != 64)
        return tsdl_error(type->line, "a floating-point number must have 32 or 64 bits");
    if (type->alignment == 0)
        type->alignment = type->bits % 8 == 0 ? 8 : 1;
    return NULL;
}

static struct error *parse_members(struct tsdl_parser *parser, struct ctf_field *type)
{
    CLEANUP(vec_deinit) field_list members = {0};
    struct tsdl_lexer *lexer = &parser->lexer;
    size_t mark = parser->hidden_types.count;

    TRY(tsdl_advance(lexer));
    while (!tsdl_is(lexer, "}"))
        TRY(is_at_typedef(lexer) ? tsdl_parse_definition(parser)
                                 : parse_declaration(parser, &members));
    type->count = (uint32_t)members.count;
    TRY_ALLOC(type->members =
                  arena_copy(parser->arena, members.items, members.count * sizeof(*type)));
    return end_block(parser, mark);
}

static struct error *parse_struct_body(struct tsdl_parser *parser, struct ctf_field *type)
{
    struct tsdl_lexer *lexer = &parser->lexer;
    uint64_t bits = 0;

    TRY(parse_members(parser, type));
    if (tsdl_is(lexer, "align")) {
        TRY(tsdl_advance(lexer));
        TRY(tsdl_expect(lexer, "("));
        TRY(parse_number(parser, &bits));
        TRY(tsdl_set_alignment(type, bits, lexer->line));
        TRY(tsdl_expect(lexer, ")"));
    }
    for (uint32_t i = 0; i < type->count; i++)
        type->alignment = MAX(type->alignment, type->members[i].alignment);
    return NULL;
}

static struct error *parse_label(struct tsdl_parser *parser, struct ctf_label *label)
{
    struct tsdl_lexer *lexer = &parser->lexer;

    if (lexer->token != TSDL_WORD && lexer->token != TSDL_STRING)
        return tsdl_unexpected(lexer, "a label");
    TRY(take_text(parser, &label->name));
    if (tsdl_is(lexer, "=")) {
        TRY(tsdl_advance(lexer));
        TRY(parse_number(parser, &label->first));
    }
    label->last = label->first;
    if (!tsdl_is(lexer, "..."))
        return NULL;
    TRY(tsdl_advance(lexer));
    return parse_number(parser, &label->last);
}

static struct error *parse_enum_body(struct tsdl_parser *parser, struct ctf_field *type)
{
    CLEANUP(vec_deinit) VEC(struct ctf_label) labels = {0};
    struct tsdl_lexer *lexer = &parser->lexer;
    bool has_container = tsdl_is(lexer, ":");

    TRY(tsdl_skip(lexer, ":"));
    TRY(has_container ? parse_type(parser, type) : look_up(parser, "int", type));
    if (type->kind != CTF_INTEGER)
        return tsdl_error(lexer->line, "an enumeration must be of an integer type");
    TRY(tsdl_expect(lexer, "{"));
    for (uint64_t next = 0; !tsdl_is(lexer, "}"); next = vec_last(&labels)->last + 1) {
        TRY(tsdl_at(lexer->line, check_limit(MAX_ENUMERATORS, labels.count + 1)));
        TRY(vec_push(&labels, (struct ctf_label){.first = next}));
        TRY(parse_label(parser, vec_last(&labels)));
        TRY(tsdl_is(lexer, "}") ? NULL : tsdl_expect(lexer, ","));
    }
    type->label_count = labels.count;
    TRY_ALLOC(type->labels =
                  arena_copy(parser->arena, labels.items, labels.count * sizeof(*labels.items)));
    return tsdl_advance(lexer);
}

/* `KEYWORD [NAME] [<TAG>] [BODY]`: with a body it defines the name, and without one uses it. */
static struct error *parse_compound(struct tsdl_parser *parser, struct ctf_field *type)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct tsdl_lexer *lexer = &parser->lexer;
    bool is_enum = tsdl_is(lexer, "enum");
    const char *tag = NULL;

    type->kind = tsdl_is(lexer, "variant") ? CTF_VARIANT : CTF_STRUCT;
    type->alignment = 1;
    TRY(collect(lexer, &name));
    bool is_named = lexer->token == TSDL_WORD;
    buffer_putc(&name, ' ');
    TRY(is_named ? collect(lexer, &name) : NULL);
    if (type->kind == CTF_VARIANT && tsdl_is(lexer, "<")) {
        TRY(tsdl_advance(lexer));
        TRY(parse_path(parser, &tag));
        TRY(tsdl_expect(lexer, ">"));
    }
    bool has_body = tsdl_is(lexer, "{") || (is_enum && tsdl_is(lexer, ":"));
    if (!has_body)
        TRY(is_named ? look_up(parser, buffer_string(&name), type) : tsdl_expect(lexer, "{"));
    else if (is_enum)
        TRY(parse_enum_body(parser, type));
    else
        TRY(type->kind == CTF_STRUCT ? parse_struct_body(parser, type)
                                     : parse_members(parser, type));
    type->path = tag ?: type->path;
    return is_named && has_body ? define(parser, buffer_string(&name), type) : NULL;
}

static struct error *parse_any_type(struct tsdl_parser *parser, struct ctf_field *type)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct tsdl_lexer *lexer = &parser->lexer;
    bool is_const = false;

    TRY(skip_const(lexer, &is_const));
    if (is_at_compound(lexer))
        return parse_compound(parser, type);
    if (tsdl_is(lexer, "integer") || tsdl_is(lexer, "floating_point")) {
        type->kind = tsdl_is(lexer, "integer") ? CTF_INTEGER : CTF_REAL;
        return parse_scalar(parser, type);
    }
    if (tsdl_is(lexer, "string")) {
        type->kind = CTF_STRING;
        type->alignment = 8;
        TRY(tsdl_advance(lexer));
        return tsdl_is(lexer, "{") ? tsdl_parse_entries(parser, NULL, NULL) : NULL;
    }
    TRY(parse_alias(lexer, is_const, &name));
    return look_up(parser, buffer_string(&name), type);
}

static struct error *parse_type(struct tsdl_parser *parser, struct ctf_field *type)
{
    *type = (struct ctf_field){.line = parser->lexer.line};
    if (++parser->depth > MAX_NESTING)
        return tsdl_at(type->line, error_limit(MAX_CTF_DEPTH));
    TRY(count_declared(parser));
    TRY(parse_any_type(parser, type));
    parser->depth--;
    return skip_const(&parser->lexer, &(bool){false});
}
