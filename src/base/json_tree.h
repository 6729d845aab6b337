/* Reads a JSON text, such as a deps.json, into a tree. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct json_node {
    const char *key;    /* "" unless it is an object's member */
    const char *string; /* NULL unless it is one; other scalars are only checked */
    const struct json_node *first;
    const struct json_node *next;
};

/* The tree lives in the arena. A byte order mark is passed over. */
MUST_USE struct error *json_tree_parse(struct arena *arena, const char *text, size_t size,
                                       const struct json_node **root);

/* These take NULL for an empty object. They give NULL, or "", for a member that is not there. */
const struct json_node *json_member(const struct json_node *object, const char *key);
const char *json_member_text(const struct json_node *object, const char *key);

#define json_for_each(child, node)                                                                 \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (const struct json_node *child = json_first(node); (child); (child) = (child)->next)

static inline const struct json_node *json_first(const struct json_node *node)
{
    return node ? node->first : NULL;
}
