#include "clr/names.h"

#include <ctype.h>

#include "base/match.h"

#define BACKING_FIELD ">k__BackingField"

enum {
    MAX_NESTING = 64,
    MAX_ARITY = 99,
    ALL_ARGUMENTS = -1,
};

/*
 * The runtime writes a type as its path, one list of arguments for all the levels of that path,
 * and array ranks. C# wants each level's arguments beside it, so the path is copied while this
 * second place moves through the list. The list is in square brackets, or in some events in angle
 * brackets.
 *
 * A function that gives false or NULL has met something that is no type name.
 */
struct arguments {
    const char *at;
    bool has_more;
    char closer;
    unsigned nesting;
};

static const char *append_type(struct buffer *out, const char *at, unsigned nesting);

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

/* dotnet-gcdump turns the "<>" of a name that the compiler made up into "[]". */
static bool is_mangled_prefix(const char *at)
{
    return at[0] == '[' && at[1] == ']' && isalpha((unsigned char)at[2]);
}

/* The length of "[]", "[,,]" or "[*]", or 0. */
static size_t rank_length(const char *at)
{
    if (*at != '[')
        return 0;
    size_t inner = at[1] == '*' ? 1 : strspn(at + 1, ",");
    return at[1 + inner] == ']' ? inner + 2 : 0;
}

/* A "<" that starts a level's name, or in a path without arity marks, is part of the path. */
static const char *end_of_path(const char *at)
{
    size_t open_angles = 0;
    bool has_arity = false;

    for (; *(at += strcspn(at, "[]<>,*&\\`")); at++) {
        bool opens_list = *at == '<' && has_arity && !is_one_of(at[-1], "+.");
        if (is_mangled_prefix(at) || (*at == '\\' && at[1]))
            at++;
        else if (open_angles == 0 && (opens_list || is_one_of(*at, "[]>,*&")))
            break;
        else if (*at == '<')
            open_angles++;
        else if (*at == '>')
            open_angles--;
        else if (*at == '\\' || (*at == '`' && open_angles > 0))
            return NULL;
        else if (*at == '`')
            has_arity = true;
    }
    return open_angles == 0 ? at : NULL;
}

/* One argument, either "Type" or "[Type, Assembly, Version=...]", and what ends it. */
static bool append_argument(struct buffer *out, struct arguments *arguments)
{
    const char *at = arguments->at + strspn(arguments->at, " ");
    bool is_qualified = *at == '[' && !is_mangled_prefix(at);

    at = append_type(out, at + is_qualified, arguments->nesting + 1);
    if (at && is_qualified) {
        at = is_one_of(*at, ",]") ? strchr(at, ']') : NULL;
        at = at ? at + 1 : NULL;
    }
    if (!at || (*at != ',' && *at != arguments->closer))
        return false;
    arguments->has_more = *at == ',';
    arguments->at = at + 1;
    return true;
}

/* With no arguments to take, the type is open: "<,>". */
static bool append_arguments(struct buffer *out, struct arguments *arguments, int count)
{
    bool is_open = !arguments->has_more;

    buffer_putc(out, '<');
    if (is_open)
        buffer_repeat(out, ',', (size_t)count - 1);
    for (int i = 0; i != count && arguments->has_more; i++) {
        buffer_puts(out, i > 0 ? ", " : "");
        if (!append_argument(out, arguments))
            return false;
    }
    buffer_putc(out, '>');
    return true;
}

/* Puts arguments in the place of the arity mark at `at`, and gives the mark's end. */
static const char *replace_arity(struct buffer *out, const char *at, const char *path_end,
                                 struct arguments *arguments)
{
    int arity = 0;

    for (at++; isdigit((unsigned char)*at) && arity <= MAX_ARITY; at++)
        arity = arity * 10 + (*at - '0');
    if (arity == 0 || arity > MAX_ARITY || (at != path_end && !is_one_of(*at, "+.")))
        return NULL;
    /* A nested type may come without its outer ones, but still has their arguments. */
    if (at == path_end && arguments->has_more)
        arity = ALL_ARGUMENTS;
    return append_arguments(out, arguments, arity) ? at : NULL;
}

static bool append_path(struct buffer *out, const char *at, const char *end,
                        struct arguments *arguments)
{
    while (at && at < end) {
        if (*at == '`') {
            at = replace_arity(out, at, end, arguments);
        } else if (*at == '\\' || is_mangled_prefix(at)) {
            buffer_append(out, *at == '\\' ? at : "<>", 2);
            at += 2;
        } else if (*at == ',') {
            at += 1 + strspn(at + 1, " ");
            buffer_puts(out, is_one_of(*at, ",]>") ? "," : ", ");
        } else if (*at == '+') {
            buffer_putc(out, '.');
            at++;
        } else {
            size_t plain = 1 + MIN(strcspn(at + 1, "`\\[,+<]>"), (size_t)(end - at - 1));
            buffer_append(out, at, plain);
            at += plain;
        }
    }
    return at && (!arguments->has_more || append_arguments(out, arguments, ALL_ARGUMENTS));
}

static const char *append_type(struct buffer *out, const char *at, unsigned nesting)
{
    const char *end = end_of_path(at);

    if (!end || end == at || *at == ' ' || nesting > MAX_NESTING)
        return NULL;
    bool has_arguments = is_one_of(*end, "[<") && rank_length(end) == 0;
    struct arguments arguments = {
        .at = end + has_arguments,
        .has_more = has_arguments,
        .closer = *end == '<' ? '>' : ']',
        .nesting = nesting,
    };
    if (!append_path(out, at, end, &arguments))
        return NULL;

    at = arguments.at;
    for (size_t length; (length = is_one_of(*at, "*&") ? 1 : rank_length(at)) > 0; at += length)
        buffer_append(out, at, length);
    return at;
}

static bool is_assembly_qualifier(const char *at)
{
    return at[0] == ',' && at[1] == ' ';
}

void clr_append_type_name(struct buffer *out, const char *name)
{
    size_t start = out->size;
    const char *rest = append_type(out, name, 0);

    if (!rest || (*rest && !is_assembly_qualifier(rest))) {
        out->size = start;
        buffer_puts(out, name);
    }
}

void clr_append_method_name(struct buffer *out, const char *type, const char *method)
{
    clr_append_type_name(out, type);
    if (*type && *method)
        buffer_putc(out, '.');
    buffer_puts(out, method);
}

void clr_append_field_name(struct buffer *out, const char *name)
{
    const char *opening = strrchr(name, '<');

    if (!opening || !ends_with(opening, BACKING_FIELD)) {
        buffer_puts(out, name);
        return;
    }
    buffer_append(out, name, (size_t)(opening - name));
    buffer_append(out, opening + 1, strlen(opening + 1) - strlen(BACKING_FIELD));
}
