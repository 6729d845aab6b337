/*
 * A name is a path of levels, each perhaps with type arguments. A level that the compiler made up
 * is "<ORIGIN>KIND...", where ORIGIN is the member that it came from, and may be made up itself.
 */
#include "clr/source_names.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/substring.h"

enum {
    DEEPEST_NESTING = 32,
    LONGEST_ARGUMENTS = 48, /* in the name of a method, where they matter little */
};

struct level {
    struct substring name;      /* of a made-up level, what follows its origin: "b__0_2" */
    struct substring origin;    /* `at` is NULL unless it is made up */
    struct substring arguments; /* without their brackets; `at` is NULL if it has none */
    struct substring ranks;
};

struct writer {
    struct buffer *out;
    size_t start; /* of the path that is being written */
    unsigned nesting;
    bool is_method;
    enum method_result result;
};

static const char *const state_machine_kinds[] = {
    [RESULT_UNKNOWN] = "", [RESULT_BOOL] = " (iterator)", [RESULT_OTHER] = " (async)"};

/* The first of the characters that lies outside all brackets, or else the end. */
static const char *find_outside(struct substring substring, const char *characters)
{
    for (size_t depth = 0; substring.at < substring.end; substring.at++) {
        if (depth == 0 && strchr(characters, *substring.at))
            break;
        depth += *substring.at == '<' || *substring.at == '[';
        depth -= (*substring.at == '>' || *substring.at == ']') && depth > 0;
    }
    return substring.at;
}

/* Takes "<...>" off the front, and gives what is inside. */
static struct substring take_brackets(struct substring *text)
{
    if (!substring_starts(*text, "<"))
        return (struct substring){0};
    struct substring inside = {text->at + 1,
                               find_outside((struct substring){text->at + 1, text->end}, ">")};
    if (inside.end == text->end)
        return (struct substring){0};
    text->at = inside.end + 1;
    return inside;
}

/* Other languages, and types that are emitted, may have any name. */
static bool is_made_up(struct substring level)
{
    return substring_size(level) > 1 && *level.at == '<' &&
           (isalpha((unsigned char)level.at[1]) || !isascii(level.at[1]) ||
            strchr("<>._", level.at[1]));
}

/* The dot of ".ctor" is its own. */
static struct level take_level(struct substring *path)
{
    struct substring text = {path->at, find_outside(*path, ".")};
    struct level level;

    if (text.end == text.at && text.at < path->end)
        text.end = find_outside((struct substring){text.at + 1, path->end}, ".");
    path->at = text.end + (text.end < path->end);
    level.origin = is_made_up(text) ? take_brackets(&text) : (struct substring){0};
    level.name = (struct substring){text.at, find_outside(text, "<[")};
    text.at = level.name.end;
    level.arguments = take_brackets(&text);
    level.ranks = text;
    return level;
}

static bool is_kind(const struct level *level, const char *kind)
{
    return level->origin.at && substring_starts(level->name, kind);
}

static void append_word(struct writer *writer, struct substring word)
{
    bool is_first = writer->out->size == writer->start;

    if (substring_is(word, ".ctor") || substring_is(word, ".cctor")) {
        buffer_puts(writer->out, is_first ? "" : " ");
        buffer_puts(writer->out,
                    substring_is(word, ".ctor") ? "constructor" : "static constructor");
    } else {
        buffer_puts(writer->out, is_first ? "" : ".");
        buffer_substring(writer->out, word);
    }
}

/* The compiler counts a method's lambdas from 0, in the number that ends the name. */
static void append_lambda(struct buffer *out, struct substring name)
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
static struct substring given_name(struct substring name)
{
    struct substring rest = {substring_find(name, "__"), name.end};

    name = substring_take(&rest, "__") ? rest : name;
    name.end = find_outside(name, "|");
    return name;
}

static void append_path(struct writer writer, struct substring path);

static void append_origin(struct writer writer, struct substring origin)
{
    writer.nesting++;
    append_path(writer, origin);
}

static void append_name(struct writer *writer, const struct level *level)
{
    if (!level->origin.at) {
        append_word(writer, level->name);
    } else if (substring_size(level->origin) == 0 || is_kind(level, "F")) {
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
static struct substring without_namespace(struct substring path)
{
    struct substring kept = path;

    while (path.at < path.end) {
        const char *start = path.at;
        if (!take_level(&path).origin.at)
            kept.at = start;
    }
    return kept;
}

/* Code that all reference types share is that of a type __Canon. */
static void append_arguments(struct writer writer, struct substring list)
{
    bool is_only = find_outside(list, ",") == list.end;

    writer.nesting++;
    buffer_putc(writer.out, '<');
    size_t first = writer.out->size;
    for (unsigned place = 1; list.at < list.end; place++) {
        struct substring argument = {list.at, find_outside(list, ",")};
        list.at = argument.end + (argument.end < list.end);
        substring_take(&argument, " ");
        buffer_puts(writer.out, place == 1 ? "" : substring_size(argument) > 0 ? ", " : ",");
        if (substring_take(&argument, "System.__Canon")) {
            buffer_putc(writer.out, 'T');
            if (!is_only)
                buffer_decimal(writer.out, place);
            buffer_substring(writer.out, argument);
        } else {
            writer.start = writer.out->size;
            append_path(writer, writer.is_method ? without_namespace(argument) : argument);
        }
        if (list.at == list.end && argument.end < list.end)
            buffer_putc(writer.out, ',');
    }
    if (writer.is_method && writer.out->size - first > LONGEST_ARGUMENTS) {
        writer.out->size = first;
        buffer_puts(writer.out, "…");
    }
    buffer_putc(writer.out, '>');
}

static void append_path(struct writer writer, struct substring path)
{
    if (writer.nesting > DEEPEST_NESTING) {
        append_word(&writer, path);
        return;
    }
    while (path.at < path.end) {
        struct level level = take_level(&path);
        bool is_last = path.at == path.end;

        if (is_kind(&level, "c") && substring_size(level.origin) == 0) {
            if (is_last || *path.at != '<')
                buffer_puts(writer.out, writer.out->size > writer.start ? " (closure)" : "closure");
        } else {
            append_name(&writer, &level);
            if (level.arguments.at)
                append_arguments(writer, level.arguments);
        }
        if (is_kind(&level, "d") && substring_is(path, "MoveNext")) {
            buffer_puts(writer.out, state_machine_kinds[writer.result]);
            return;
        }
        if (is_kind(&level, "d") && is_last)
            buffer_puts(writer.out, " (state machine)");
        buffer_substring(writer.out, level.ranks);
    }
}

enum method_result clr_method_result(const char *signature)
{
    struct substring rest = substring_of(signature);

    if (!substring_take(&rest, "instance "))
        return RESULT_UNKNOWN;
    return substring_starts(rest, "bool") ? RESULT_BOOL : RESULT_OTHER;
}

void clr_append_source_method(struct buffer *out, const char *name, enum method_result result)
{
    append_path((struct writer){out, out->size, .is_method = true, result}, substring_of(name));
}

void clr_append_source_type(struct buffer *out, const char *name)
{
    append_path((struct writer){out, out->size}, substring_of(name));
}

/* Generators name their files NAME.g.cs, and the compiler puts that into the type's name. */
bool clr_is_generated_source(const char *name)
{
    for (struct substring path = substring_of(name); path.at < path.end;) {
        struct level level = take_level(&path);
        if (is_kind(&level, "F") && substring_ends(level.origin, "_g"))
            return true;
    }
    return false;
}
