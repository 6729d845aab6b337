#include "formats/etl/xml.h"

#include <expat.h>

#include "base/limits.h"

struct tree {
    XML_Parser parser;
    struct arena *arena;
    struct error *error;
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
    element->line = XML_GetCurrentLineNumber(tree->parser);
    *tree->links[tree->depth] = element;
    tree->links[tree->depth] = &element->next;
    tree->links[++tree->depth] = &element->first_child;
    return NULL;
}

static void stop_if(struct tree *tree, struct error *error)
{
    if (!error)
        return;
    tree->error = error_context(error, "line %lu", XML_GetCurrentLineNumber(tree->parser));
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

static struct error *explain_syntax(XML_Parser parser)
{
    enum XML_Error code = XML_GetErrorCode(parser);
    struct error *error = error_new("line %lu: it is not well-formed XML: %s",
                                    XML_GetCurrentLineNumber(parser), XML_ErrorString(code));

    if (code == XML_ERROR_INVALID_TOKEN)
        return error_hint(error, "If that line looks right, save the file as UTF-8.");
    return error;
}

struct error *xml_parse(struct cursor bytes, struct arena *arena, const struct element **root)
{
    struct element *first = NULL;
    struct tree tree = {.arena = arena, .links = {&first}};

    TRY_ALLOC(tree.parser = XML_ParserCreate("UTF-8"));
    XML_SetUserData(tree.parser, &tree);
    XML_SetElementHandler(tree.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(tree.parser, on_doctype);
    if (!XML_Parse(tree.parser, (const char *)bytes.at, (int)cursor_left(&bytes), XML_TRUE) &&
        !tree.error)
        tree.error = explain_syntax(tree.parser);
    XML_ParserFree(tree.parser);
    *root = first;
    return tree.error;
}
