/* A small XML document as a tree of elements, without its text. Names lose their prefixes. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

struct element {
    const char *name;
    const char **attributes; /* names and values in turn, then NULL */
    unsigned long line;
    struct element *first_child;
    struct element *next;
};

/* Declares `child` as each child of `parent` in turn, of which a NULL parent has none. */
#define for_each_child(child, parent)                                                              \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (const struct element *child = (parent) ? (parent)->first_child : NULL; child;             \
         (child) = (child)->next)

/*
 * Reads UTF-8, UTF-16 or else Latin-1, whatever the document declares, since editors leave the
 * declaration as it was. A DOCTYPE is refused, and with it all entities. Errors start with their
 * line.
 */
MUST_USE struct error *xml_parse(struct cursor bytes, struct arena *arena,
                                 const struct element **root);

/* These two give NULL if there is none. */
const char *xml_attribute(const struct element *element, const char *name);
const struct element *xml_child(const struct element *parent, const char *name);

/* "win:UInt32" gives "UInt32". */
const char *xml_local_name(const char *name);
