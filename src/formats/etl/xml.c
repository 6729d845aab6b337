#include "formats/etl/xml.h"

#include <expat.h>

#include "base/limits.h"

struct tree {
    XML_Parser parser;
    struct arena *arena;
    struct error *error;
    unsigned long skipped_lines;
    struct element *root;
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

/* Starts afresh, and leaves the parser to be asked where it stopped. */
static enum XML_Error parse_as(struct tree *tree, struct cursor bytes, const char *encoding)
{
    tree->root = NULL;
    tree->depth = 0;
    tree->links[0] = &tree->root;
    XML_ParserReset(tree->parser, encoding);
    XML_SetUserData(tree->parser, tree);
    XML_SetElementHandler(tree->parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(tree->parser, on_doctype);
    XML_Parse(tree->parser, (const char *)bytes.at, (int)cursor_left(&bytes), XML_TRUE);

    /* A resource ends in a NUL. */
    enum XML_Error code = XML_GetErrorCode(tree->parser);
    bool is_whole = tree->root && tree->depth == 0;
    return is_whole && code == XML_ERROR_INVALID_TOKEN ? XML_ERROR_NONE : code;
}

struct error *xml_parse(struct cursor bytes, struct arena *arena, const struct element **root)
{
    struct tree tree = {.arena = arena};

    TRY_ALLOC(tree.parser = XML_ParserCreate(NULL));
    enum XML_Error code = parse_as(&tree, bytes, "UTF-8");
    /* XML allows nothing before its declaration, but a pasted one often has a blank line there. */
    if (code == XML_ERROR_MISPLACED_XML_PI && !tree.root) {
        tree.skipped_lines = current_line(&tree) - 1;
        cursor_take(&bytes, (size_t)XML_GetCurrentByteIndex(tree.parser));
        code = parse_as(&tree, bytes, "UTF-8");
    }
    if (code == XML_ERROR_INVALID_TOKEN)
        code = parse_as(&tree, bytes, "ISO-8859-1");
    if (code != XML_ERROR_NONE && !tree.error)
        tree.error = error_new("line %lu: it is not well-formed XML: %s", current_line(&tree),
                               XML_ErrorString(code));
    XML_ParserFree(tree.parser);
    *root = tree.root;
    return tree.error;
}
