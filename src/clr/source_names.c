/*
 * A name is a path of levels, each perhaps with type arguments. A level that the compiler made up
 * is "<ORIGIN>KIND...", where ORIGIN is the member that it came from, and may be made up itself.
 */
#include "clr/source_names.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    DEEPEST_NESTING = 32
};

struct span {
    const char *at, *end;
};

struct level {
    struct span name;      /* of a made-up level, what follows its origin: "b__0_2" */
    struct span origin;    /* `at` is NULL unless it is made up */
    struct span arguments; /* without their brackets; `at` is NULL if it has none */
    struct span ranks;
};

struct writer {
    struct buffer *out;
    size_t start; /* of the path that is being written */
    unsigned nesting;
    bool is_method;
    bool returns_bool;
};

static size_t span_size(struct span span)
{
    return (size_t)(span.end - span.at);
}

static bool begins(struct span span, const char *prefix)
{
    return span_size(span) >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

static bool reads(struct span span, const char *text)
{
    return span_size(span) == strlen(text) && begins(span, text);
}

/* The first of the characters that lies outside all brackets, or else the end. */
static const char *find_outside(struct span span, const char *characters)
{
    for (size_t depth = 0; span.at < span.end; span.at++) {
        if (depth == 0 && strchr(characters, *span.at))
            break;
        depth += *span.at == '<' || *span.at == '[';
        depth -= (*span.at == '>' || *span.at == ']') && depth > 0;
    }
    return span.at;
}

/* Takes "<...>" off the front, and gives what is inside. */
static struct span take_brackets(struct span *text)
{
    if (!begins(*text, "<"))
        return (struct span){0};
    struct span inside = {text->at + 1, find_outside((struct span){text->at + 1, text->end}, ">")};
    if (inside.end == text->end)
        return (struct span){0};
    text->at = inside.end + 1;
    return inside;
}

/* The dot of ".ctor" is its own. */
static struct level take_level(struct span *path)
{
    struct span text = {path->at, find_outside(*path, ".")};
    struct level level;

    if (text.end == text.at && text.at < path->end)
        text.end = find_outside((struct span){text.at + 1, path->end}, ".");
    path->at = text.end + (text.end < path->end);
    level.origin = take_brackets(&text);
    level.name = (struct span){text.at, find_outside(text, "<[")};
    text.at = level.name.end;
    level.arguments = take_brackets(&text);
    level.ranks = text;
    return level;
}

static bool is_kind(const struct level *level, const char *kind)
{
    return level->origin.at && begins(level->name, kind);
}

static void append_span(struct buffer *out, struct span span)
{
    buffer_append(out, span.at, span_size(span));
}

static void append_word(struct writer *writer, struct span word)
{
    bool is_first = writer->out->size == writer->start;

    if (reads(word, ".ctor") || reads(word, ".cctor")) {
        buffer_puts(writer->out, is_first ? "" : " ");
        buffer_puts(writer->out, reads(word, ".ctor") ? "constructor" : "static constructor");
    } else {
        buffer_puts(writer->out, is_first ? "" : ".");
        append_span(writer->out, word);
    }
}

/* The compiler counts a method's lambdas from 0, in the number that ends the name. */
static void append_lambda(struct buffer *out, struct span name)
{
    const char *digits = name.end;

    while (digits > name.at && isdigit((unsigned char)digits[-1]))
        digits--;
    unsigned long number = digits < name.end ? strtoul(digits, NULL, 10) : 0;
    buffer_puts(out, " lambda");
    if (number > 0)
        buffer_printf(out, " #%lu", number + 1);
}

/* What follows the "__" of a made-up name. */
static struct span given_name(struct span name)
{
    const char *mark = memmem(name.at, span_size(name), "__", 2);

    name.at = mark ? mark + 2 : name.at;
    name.end = find_outside(name, "|");
    return name;
}

static void append_path(struct writer writer, struct span path);

static void append_origin(struct writer writer, struct span origin)
{
    writer.nesting++;
    append_path(writer, origin);
}

static void append_name(struct writer *writer, const struct level *level)
{
    if (!level->origin.at) {
        append_word(writer, level->name);
    } else if (span_size(level->origin) == 0 || is_kind(level, "F")) {
        append_word(writer, given_name(level->name));
    } else {
        append_origin(*writer, level->origin);
        if (is_kind(level, "b__"))
            append_lambda(writer->out, level->name);
        else if (is_kind(level, "g__"))
            append_word(writer, given_name(level->name));
    }
}

/* From the last level that the user named. */
static struct span without_namespace(struct span path)
{
    struct span kept = path;

    while (path.at < path.end) {
        const char *start = path.at;
        if (!take_level(&path).origin.at)
            kept.at = start;
    }
    return kept;
}

/* Code that all reference types share is that of a type __Canon. */
static void append_arguments(struct writer writer, struct span list)
{
    bool is_only = find_outside(list, ",") == list.end;

    writer.nesting++;
    buffer_putc(writer.out, '<');
    for (unsigned place = 1; list.at < list.end; place++) {
        struct span argument = {list.at, find_outside(list, ",")};
        list.at = argument.end + (argument.end < list.end);
        argument.at += begins(argument, " ");
        buffer_puts(writer.out, place == 1 ? "" : span_size(argument) > 0 ? ", " : ",");
        if (begins(argument, "System.__Canon")) {
            buffer_putc(writer.out, 'T');
            if (!is_only)
                buffer_decimal(writer.out, place);
            append_span(writer.out,
                        (struct span){argument.at + strlen("System.__Canon"), argument.end});
        } else {
            writer.start = writer.out->size;
            append_path(writer, writer.is_method ? without_namespace(argument) : argument);
        }
        if (list.at == list.end && argument.end < list.end)
            buffer_putc(writer.out, ',');
    }
    buffer_putc(writer.out, '>');
}

static void append_path(struct writer writer, struct span path)
{
    if (writer.nesting > DEEPEST_NESTING) {
        append_word(&writer, path);
        return;
    }
    while (path.at < path.end) {
        struct level level = take_level(&path);
        bool is_last = path.at == path.end;

        if (is_kind(&level, "c") && span_size(level.origin) == 0) {
            if (is_last || *path.at != '<')
                buffer_puts(writer.out, writer.out->size > writer.start ? " (closure)" : "closure");
        } else {
            append_name(&writer, &level);
            if (level.arguments.at)
                append_arguments(writer, level.arguments);
        }
        if (is_kind(&level, "d") && reads(path, "MoveNext")) {
            buffer_puts(writer.out, writer.returns_bool ? " (iterator)" : " (async)");
            return;
        }
        if (is_kind(&level, "d") && is_last)
            buffer_puts(writer.out, " (state machine)");
        append_span(writer.out, level.ranks);
    }
}

static struct span whole(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

void clr_append_source_method(struct buffer *out, const char *name, bool returns_bool)
{
    append_path((struct writer){out, out->size, .is_method = true, returns_bool}, whole(name));
}

void clr_append_source_type(struct buffer *out, const char *name)
{
    append_path((struct writer){out, out->size}, whole(name));
}

/* Generators name their files NAME.g.cs, and the compiler puts that into the type's name. */
bool clr_is_generated_source(const char *name)
{
    for (struct span path = whole(name); path.at < path.end;) {
        struct level level = take_level(&path);
        if (is_kind(&level, "F") && span_size(level.origin) > 2 &&
            memcmp(level.origin.end - 2, "_g", 2) == 0)
            return true;
    }
    return false;
}
