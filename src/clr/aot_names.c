/*
 * A type is ASSEMBLY_NAMESPACE_NAME<ARGUMENT__ARGUMENT>, and a method is TYPE__NAME. The names that
 * the C# compiler makes up hold double underscores too, and are told by their shapes.
 */
#include "clr/aot_names.h"

#include <ctype.h>

#include "base/match.h"
#include "base/substring.h"
#include "clr/names.h"

#define CORE_LIBRARY "System.Private.CoreLib"
#define CLOSURE "___c"

enum {
    DEEPEST_NESTING = 16,
    FILE_HASH_DIGITS = 64,
};

struct unmangler {
    struct buffer *out;
    const char *program;
    unsigned nesting;
};

static void append_dotted(struct buffer *out, struct substring words)
{
    for (const char *at = words.at; at < words.end; at++) {
        bool is_arity = at + 1 < words.end && isdigit((unsigned char)at[1]);
        buffer_putc(out, *at != '_' ? *at : is_arity ? '`' : '.');
    }
}

static bool take_number(struct substring *text, const char *prefix)
{
    struct substring rest = *text;

    if (!substring_take(&rest, prefix) || rest.at == rest.end || !isdigit((unsigned char)*rest.at))
        return false;
    while (rest.at < rest.end && isdigit((unsigned char)*rest.at))
        rest.at++;
    *text = rest;
    return true;
}

/* The length of the program's name and an underscore, if the text starts with them. */
static size_t match_program(struct substring text, const char *program)
{
    size_t length = strlen(program);

    for (size_t i = 0; i <= length; i++) {
        if (i >= substring_size(text) ||
            text.at[i] != (isalnum((uint8_t)program[i]) ? program[i] : '_'))
            return 0;
    }
    return length + 1;
}

/* Nothing marks an assembly's end, but most namespaces begin with the same word as it does. */
static const char *find_namespace(struct substring type)
{
    size_t word = (size_t)(substring_find(type, "_") - type.at) + 1;

    type.end = substring_find(type, "__");
    for (const char *at = type.at + word; word <= substring_size(type) && at + word <= type.end;
         at++) {
        if (at[-1] == '_' && memcmp(at, type.at, word) == 0)
            return at;
    }
    return NULL;
}

static void take_assembly(struct substring *type, const char *program, struct buffer *assembly)
{
    const char *rest = find_namespace(*type);
    size_t own = match_program(*type, program);

    if (substring_take(type, "S_P_")) {
        rest = substring_find(*type, "_");
        buffer_puts(assembly, "System.Private.");
        buffer_substring(assembly, (struct substring){type->at, rest});
        type->at = rest + (rest < type->end);
    } else if (own > 0 && (!rest || rest == type->at + own)) {
        buffer_puts(assembly, program);
        type->at += own;
    } else {
        append_dotted(assembly,
                      (struct substring){type->at, rest ? rest - 1 : substring_find(*type, "_")});
        type->at = rest ?: type->at;
    }
}

/* The last of the marks in the text, or NULL. */
static const char *find_last(struct substring text, const char *mark)
{
    const char *last = NULL;

    for (; (text.at = substring_find(text, mark)) < text.end; text.at++)
        last = text.at;
    return last;
}

/* "_d" or "_d__5" at the end, where an arity may follow; or NULL. */
static const char *find_state_machine_mark(struct substring name)
{
    const char *mark = find_last(name, "_d");
    struct substring rest = {mark ? mark + strlen("_d") : name.end, name.end};

    take_number(&rest, "__");
    take_number(&rest, "_");
    return rest.at == rest.end ? mark : NULL;
}

/* "__Main___b__0_3" is "<<Main>$>b__0_3". */
static void append_member(struct buffer *out, struct substring name, unsigned nesting)
{
    struct substring inner = {name.at + 1, name.end};

    if (!substring_starts(name, "_") || nesting > DEEPEST_NESTING) {
        buffer_substring(out, name);
        return;
    }
    const char *lambda = find_last(inner, "_b__"), *local = find_last(inner, "_g__");
    const char *mark = find_state_machine_mark(inner) ?: local && local > lambda ? local : lambda;
    if (mark) {
        buffer_putc(out, '<');
        append_member(out, (struct substring){inner.at, mark}, nesting + 1);
        buffer_putc(out, '>');
        const char *number = mark == local ? find_last(name, "_") : name.end;
        if (mark == local && isdigit((unsigned char)number[-1]))
            number = find_last((struct substring){name.at, number}, "_");
        buffer_substring(out, (struct substring){mark + 1, MAX(number, mark + 1)});
    } else if (substring_ends(inner, "__")) {
        buffer_printf(out, "<%.*s>$", (int)substring_size(inner) - 2, inner.at);
    } else {
        buffer_putc(out,
                    substring_starts(inner, "ctor") || substring_is(inner, "cctor") ? '.' : '_');
        buffer_substring(out, inner);
    }
}

/* Steps over "___c__DisplayClass4_0" and its kin, but not their arity. */
static bool take_closure(struct substring *text)
{
    struct substring rest = *text;

    if (!substring_take(&rest, CLOSURE) || (rest.at < rest.end && *rest.at != '_'))
        return false;
    if (take_number(&rest, "__DisplayClass"))
        take_number(&rest, "_");
    else
        take_number(&rest, "__");
    *text = rest;
    return true;
}

/* The user's own levels, then perhaps a closure, and then perhaps a state machine. */
static void append_levels(struct buffer *out, struct substring type)
{
    const char *made_up = substring_find(type, "__");

    append_dotted(out, (struct substring){type.at, made_up});
    type.at = made_up;
    if (take_closure(&type)) {
        buffer_puts(out, "+<>c");
        buffer_substring(out, (struct substring){made_up + strlen(CLOSURE), type.at});
        take_number(&type, "_");
    }
    if (substring_take(&type, "_")) {
        buffer_putc(out, '+');
        append_member(out, type, 0);
    }
}

/* Whether the "__" at `at` lies within a made-up name, and so separates nothing. */
static bool is_within_name(struct substring list, const char *at)
{
    struct substring before = {list.at, at}, after = {at + 2, list.end};
    struct substring word = {after.at,
                             MIN(substring_find(after, "__"), substring_find(after, "<"))};

    if (substring_starts(after, "__Array<"))
        return false;
    return after.at == after.end || !isupper((unsigned char)*after.at) ||
           substring_ends(before, "_") || substring_ends(before, "_g") ||
           substring_starts(after, "DisplayClass") || substring_ends(word, "_d");
}

static struct substring take_argument(struct substring *list)
{
    struct substring argument = {list->at, list->at};

    for (size_t depth = 0; argument.end < list->end; argument.end++) {
        if (depth == 0 && substring_starts((struct substring){argument.end, list->end}, "__") &&
            argument.end > argument.at && !is_within_name(*list, argument.end))
            break;
        depth += *argument.end == '<';
        depth -= *argument.end == '>' && depth > 0;
    }
    list->at = argument.end;
    substring_take(list, "__");
    return argument;
}

/* The compiler has short names for the types that C# has keywords for. */
static bool append_primitive(struct buffer *out, struct substring type)
{
    if (substring_is(type, "System___Canon"))
        type = substring_of("__Canon");
    else if (substring_find(type, "_") < type.end)
        return false;
    buffer_puts(out, "System.");
    buffer_substring(out, substring_is(type, "Bool")    ? substring_of("Boolean")
                          : substring_is(type, "UInt8") ? substring_of("Byte")
                          : substring_is(type, "Int8")  ? substring_of("SByte")
                                                        : type);
    return true;
}

static void append_type(struct unmangler to, struct substring type, struct buffer *assembly)
{
    CLEANUP(buffer_deinit) struct buffer unwanted = {0};
    struct substring list = {substring_find(type, "<"), type.end};
    struct substring path = {type.at, list.at};

    list.end -= substring_take(&list, "<") && substring_ends(list, ">");
    if (++to.nesting > DEEPEST_NESTING) {
        buffer_putc(to.out, '?');
    } else if (substring_is(path, "__Array")) {
        append_type(to, list, assembly);
        buffer_puts(to.out, "[]");
    } else if (append_primitive(to.out, path)) {
        buffer_puts(assembly, CORE_LIBRARY);
    } else {
        substring_take(&path, "Boxed_");
        take_assembly(&path, to.program, assembly);
        append_levels(to.out, path);
        for (char opener = '['; list.at < list.end; opener = ',') {
            buffer_putc(to.out, opener);
            append_type(to, take_argument(&list), &unwanted);
            buffer_repeat(to.out, ']', list.at == list.end);
        }
    }
}

bool clr_append_aot_type(struct buffer *name, struct buffer *assembly, const char *symbol,
                         const char *program)
{
    CLEANUP(buffer_deinit) struct buffer runtime_name = {0};
    struct substring type = substring_of(symbol);

    if (!take_number(&type, "_ZTV") || type.at == type.end)
        return false;
    append_type((struct unmangler){&runtime_name, program}, type, assembly);
    clr_append_type_name(name, buffer_string(&runtime_name));
    name->failed |= runtime_name.failed;
    return true;
}

/* Where the "__" between a type and its method is, or else the end. */
static const char *find_method(struct substring symbol)
{
    struct substring path = {symbol.at, substring_find(symbol, "<")};
    const char *closer = substring_find((struct substring){path.end, symbol.end}, ">__");

    for (const char *at = closer; at < symbol.end; at = substring_find(symbol, ">__")) {
        ptrdiff_t depth = 0;
        for (const char *each = path.end; each <= at; each++)
            depth += (*each == '<') - (*each == '>');
        if (depth == 0)
            return at + 1;
        symbol.at = at + 1;
    }
    for (struct substring rest = path; (rest.at = substring_find(rest, "_d__")) < rest.end;) {
        substring_take(&rest, "_d");
        take_number(&rest, "__");
        if (substring_starts(rest, "__"))
            return rest.at;
    }
    struct substring rest = {substring_find(path, "__"), path.end};
    take_closure(&rest);
    return substring_starts(rest, "__") ? rest.at : symbol.end;
}

/* Overloads are numbered, and a generic method has its arguments. */
static struct substring bare_method(struct substring name)
{
    name.end = substring_find(name, "<");
    bool is_made_up = substring_starts(name, "_") && !substring_starts(name, "_ctor");
    if (!is_made_up && substring_size(name) > 2 && name.end[-2] == '_' &&
        isdigit((uint8_t)name.end[-1]))
        name.end -= 2;
    return name;
}

/* A file-local type is "_FILE_F", a hash, "__" and its name, of which only the name is kept. */
static void drop_file_prefixes(char *symbol)
{
    for (char *hash = symbol; (hash = strstr(hash, "_F")); hash++) {
        char *name = hash + strlen("_F") + strspn(hash + strlen("_F"), "0123456789ABCDEF");
        const char *file = find_last((struct substring){symbol, hash}, "__");
        if (name - hash < FILE_HASH_DIGITS || !starts_with(name, "__") || !file)
            continue;
        hash = symbol + (file - symbol);
        memmove(hash, name + 1, strlen(name + 1) + 1);
    }
}

bool clr_append_aot_method(struct buffer *out, const char *symbol, const char *program)
{
    CLEANUP(buffer_deinit) struct buffer type = {0};
    CLEANUP(buffer_deinit) struct buffer assembly = {0};
    CLEANUP(free_pointer) char *copy = strdup(symbol);

    if (!copy || !isalpha((unsigned char)*symbol) || strstr(symbol, "__Module___"))
        return false;
    drop_file_prefixes(copy);

    struct substring whole = substring_of(copy);
    const char *method = find_method(whole);
    if (whole.end - method <= 2 || method[2] == '<')
        return false;
    append_type((struct unmangler){&type, program}, (struct substring){copy, method}, &assembly);
    buffer_printf(out, "compiled [%s] %s::", buffer_string(&assembly), buffer_string(&type));
    append_member(out, bare_method((struct substring){method + 2, whole.end}), 0);
    buffer_puts(out, "()");
    out->failed |= type.failed || assembly.failed;
    return true;
}
