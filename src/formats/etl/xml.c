#include "formats/etl/xml.h"

#include <expat.h>

#include "base/limits.h"
#include "base/unicode.h"

struct tree {
    XML_Parser parser;
    struct arena *arena;
    struct error *error;
    unsigned long skipped_lines;
    size_t depth;
    struct element **links[MAX_XML_DEPTH + 1]; /* where the next element of each depth goes */
};

const char *xml_local_name(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon ? colon + 1 : name;
}

const char *xml_attribute(const struct element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2) {
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    }
    return NULL;
}

const struct element *xml_child(const struct element *parent, const char *name)
{
    for_each_child (child, parent) {
        if (strcmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

static unsigned long current_line(const struct tree *tree)
{
    return tree->skipped_lines + XML_GetCurrentLineNumber(tree->parser);
}

static struct error *add_element(struct tree *tree, const char *name, const char **attributes)
{
    size_t count = (size_t)XML_GetSpecifiedAttributeCount(tree->parser);
    struct element *element;

    TRY(check_limit(MAX_XML_DEPTH, tree->depth + 1));
    TRY_ALLOC(element = arena_new(tree->arena, struct element));
    TRY_ALLOC(element->name = arena_string(tree->arena, xml_local_name(name)));
    TRY_ALLOC(element->attributes = arena_array(tree->arena, count + 1, sizeof(char *)));
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(element->attributes[i] = arena_string(tree->arena, attributes[i]));
    element->line = current_line(tree);
    *tree->links[tree->depth] = element;
    tree->links[tree->depth] = &element->next;
    tree->links[++tree->depth] = &element->first_child;
    return NULL;
}

static void stop_if(struct tree *tree, struct error *error)
{
    if (!error)
        return;
    tree->error = error_context(error, "line %lu", current_line(tree));
    XML_StopParser(tree->parser, XML_FALSE);
}

static void on_start(void *tree, const char *name, const char **attributes)
{
    stop_if(tree, add_element(tree, name, attributes));
}

static void on_end(void *tree, __attribute__((unused)) const char *name)
{
    ((struct tree *)tree)->depth--;
}

static void on_doctype(void *tree, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    stop_if(tree, error_new("a DOCTYPE is not allowed"));
}

static void append_big_endian(struct buffer *utf8, struct cursor bytes)
{
    CLEANUP(buffer_deinit) struct buffer swapped = {0};

    while (cursor_left(&bytes) >= sizeof(uint16_t))
        buffer_u16(&swapped, __builtin_bswap16(cursor_u16(&bytes)));
    utf8->failed |= swapped.failed;
    utf8_from_utf16(utf8, swapped.data, swapped.size / sizeof(uint16_t));
}

/* A byte that is not UTF-8 is taken as Latin-1. */
static void append_narrow(struct buffer *utf8, struct cursor bytes)
{
    for (const char *at = (const char *)bytes.at, *end = (const char *)bytes.end; at < end;) {
        const char *start = at;
        uint32_t character = utf8_next(&at, end);
        if (character == REPLACEMENT_CHARACTER && at - start < 3) {
            character = (uint8_t)*start;
            at = start + 1;
        }
        utf8_append(utf8, character);
    }
}

static struct error *convert_to_utf8(struct cursor bytes, struct buffer *utf8)
{
    uint16_t first = cursor_left(&bytes) >= sizeof(first) ? load_u16(bytes.at) : UINT16_MAX;

    if (first == 0xfeff || first <= UINT8_MAX)
        utf8_from_utf16(utf8, bytes.at, cursor_left(&bytes) / sizeof(first));
    else if (first == 0xfffe || (first & UINT8_MAX) == 0)
        append_big_endian(utf8, bytes);
    else
        append_narrow(utf8, bytes);
    /* Resources end in a NUL, and some old editors' files in Ctrl-Z. */
    while (utf8->size > 0 && (uint8_t)utf8->data[utf8->size - 1] <= ' ')
        utf8->size--;
    return buffer_check(utf8);
}

/* XML allows nothing before its declaration, but a pasted one often has a blank line there. */
static const char *skip_prelude(const char *text, unsigned long *lines)
{
    static const char mark[] = "\xef\xbb\xbf";

    while (strncmp(text, mark, strlen(mark)) == 0)
        text += strlen(mark);
    for (; *text && strchr(" \t\r\n", *text); text++)
        *lines += *text == '\n';
    return text;
}

struct error *xml_parse(struct cursor bytes, struct arena *arena, const struct element **root)
{
    CLEANUP(buffer_deinit) struct buffer utf8 = {0};
    struct element *first = NULL;
    struct tree tree = {.arena = arena, .links = {&first}};

    TRY(convert_to_utf8(bytes, &utf8));
    const char *whole = buffer_string(&utf8);
    const char *text = skip_prelude(whole, &tree.skipped_lines);
    TRY_ALLOC(tree.parser = XML_ParserCreate("UTF-8"));
    XML_SetUserData(tree.parser, &tree);
    XML_SetElementHandler(tree.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(tree.parser, on_doctype);
    if (!XML_Parse(tree.parser, text, (int)(whole + utf8.size - text), XML_TRUE) && !tree.error)
        tree.error = error_new("line %lu: it is not well-formed XML: %s", current_line(&tree),
                               XML_ErrorString(XML_GetErrorCode(tree.parser)));
    XML_ParserFree(tree.parser);
    *root = first;
    return tree.error;
}
