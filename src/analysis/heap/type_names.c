#include "analysis/heap/type_names.h"

#include "base/large_array.h"
#include "base/match.h"
#include "base/suggest.h"
#include "clr/source_names.h"

#define ASYNC_BUILDER "System.Runtime.CompilerServices.AsyncTaskMethodBuilder<"
#define ASYNC_BOX ">.AsyncStateMachineBox<"

enum {
    LONG_NAME = 64
};

void type_append_short_name(struct buffer *out, const char *name)
{
    size_t word = out->size;

    for (const char *at = name; *at; at++) {
        /* A name that the compiler made up means nothing without its outer type. */
        if (*at == '.' && at[1] != '<' && out->size > word) {
            out->size = word;
            continue;
        }
        buffer_putc(out, *at);
        if (strchr("<>, ", *at))
            word = out->size;
    }
}

/* A '<' opens arguments, unless it begins a name of the compiler's, as in <>c and <Main>d__0. */
void type_append_bare_name(struct buffer *out, const char *name)
{
    size_t start = out->size;
    size_t depth = 0;
    bool keeps = true;

    for (const char *at = name; *at; at++) {
        if (*at == '<' && depth++ == 0)
            keeps = out->size == start;
        if (*at == '.' && depth == 0)
            out->size = start;
        else if (keeps)
            buffer_putc(out, *at);
        if (*at == '>' && depth > 0 && --depth == 0)
            keeps = true;
    }
}

/* Writes `gap` for each list of type arguments that lies within `depth` others. */
static void append_to_depth(struct buffer *out, const char *name, size_t depth, const char *gap)
{
    size_t level = 0;
    bool keeps = true;

    for (const char *at = name; *at; at++) {
        if (*at == '<' && level++ == depth && at > name && !strchr(".< ", at[-1])) {
            buffer_puts(out, gap);
            keeps = false;
        }
        if (keeps)
            buffer_putc(out, *at);
        if (*at == '>' && level > 0 && --level == depth)
            keeps = true;
    }
}

void type_append_definition_name(struct buffer *out, const char *name)
{
    append_to_depth(out, name, 0, "");
}

/* The box of an async method is known by its state machine, which is its last type argument. */
static void append_unboxed(struct buffer *out, const char *name)
{
    const char *box = starts_with(name, ASYNC_BUILDER) ? strstr(name, ASYNC_BOX) : NULL;

    if (box && ends_with(name, ">"))
        buffer_append(out, box + strlen(ASYNC_BOX), strlen(box) - strlen(ASYNC_BOX) - 1);
    else
        buffer_puts(out, name);
}

void type_append_source_name(struct buffer *out, const char *name, bool is_qualified)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(buffer_deinit) struct buffer shortened = {0};

    append_unboxed(&text, name);
    if (is_qualified && text.size <= LONG_NAME)
        buffer_puts(&shortened, buffer_string(&text));
    else
        type_append_short_name(&shortened, buffer_string(&text));
    for (size_t depth = 2; shortened.size > LONG_NAME && depth-- > 0;) {
        buffer_clear(&text);
        buffer_puts(&text, buffer_string(&shortened));
        buffer_clear(&shortened);
        append_to_depth(&shortened, buffer_string(&text), depth, "<…>");
    }
    clr_append_source_type(out, buffer_string(&shortened));
    out->failed |= text.failed || shortened.failed;
}

static bool matches_without_namespace(const char *pattern, const char *name)
{
    const char *arguments = strchrnul(name, '<');

    for (const char *dot = strchr(name, '.'); dot && dot < arguments; dot = strchr(dot + 1, '.')) {
        if (glob_match(pattern, dot + 1))
            return true;
    }
    return false;
}

/* Narrows the types that are present to those that match, unless there is none. */
static bool narrow(const struct heap_graph *graph, const char *pattern,
                   bool (*matches)(const char *pattern, const char *name), bool *types)
{
    uint32_t first = 0;
    uint32_t count = heap_type_count(graph);

    while (first < count && !(types[first] && matches(pattern, heap_type_name(graph, first))))
        first++;
    for (uint32_t type = 0; first < count && type < count; type++)
        types[type] = types[type] && matches(pattern, heap_type_name(graph, type));
    return first < count;
}

static struct error *no_such_type(const struct heap_graph *graph, const char *pattern,
                                  const bool *is_present)
{
    struct suggestions suggestions = {.typed = pattern};
    struct error *error = error_new("no type matches '%s'", pattern);

    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        if (is_present[type])
            suggestions_offer(&suggestions, heap_type_name(graph, type));
    }
    if (suggestions.count == 0)
        return error_hint(error, "'clrlens heap types' lists those that the heap has.");
    return error_suggest(error, &suggestions);
}

struct error *heap_match_types(const struct heap_graph *graph, const char *pattern, bool **is_match)
{
    TRY_ALLOC(*is_match = calloc((size_t)heap_type_count(graph) + 1, sizeof(**is_match)));
    for (uint32_t object = 0; object < heap_object_count(graph); object++)
        (*is_match)[heap_object_type(graph, object)] = true;
    if (narrow(graph, pattern, glob_match, *is_match) ||
        narrow(graph, pattern, matches_without_namespace, *is_match))
        return NULL;
    return no_such_type(graph, pattern, *is_match);
}

struct error *heap_match_objects(const struct heap_graph *graph, const char *pattern,
                                 bool **is_match)
{
    CLEANUP(free_pointer) bool *types = NULL;

    TRY(heap_match_types(graph, pattern, &types));
    TRY_ALLOC(*is_match = large_array(heap_object_count(graph), sizeof(**is_match)));
    for (uint32_t object = 0; object < heap_object_count(graph); object++)
        (*is_match)[object] = types[heap_object_type(graph, object)];
    return NULL;
}
