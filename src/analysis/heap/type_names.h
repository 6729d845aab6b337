/* What a type's name tells, and how people type and read one. */
#pragma once

#include "base/buffer.h"
#include "model/heap_graph.h"

/* The part that a type plays in holding others. */
enum type_role {
    ROLE_DATA, /* none: it is there for its own sake */
    ROLE_ARRAY,
    ROLE_COLLECTION,
    ROLE_COLLECTION_PART,
    ROLE_DELEGATE,
    ROLE_EVENT_HANDLER,
    ROLE_CLOSURE,
    ROLE_TIMER,
    ROLE_CANCELLATION,
    ROLE_ASYNC_METHOD,
    ROLE_MACHINERY, /* of threads, tasks and the like */
};

enum type_role type_role_of(const char *name);

/* Leaves out namespaces and outer types: "Dictionary<String, Session>". */
void type_append_short_name(struct buffer *out, const char *name);

/*
 * Says of each type whether it has objects and the glob matches its name, or, if that leaves none,
 * its name without the namespace. No match is an error that suggests names. The caller frees the
 * array, also after an error.
 */
MUST_USE struct error *heap_match_types(const struct heap_graph *graph, const char *pattern,
                                        bool **is_match);

/* The same for each object. */
MUST_USE struct error *heap_match_objects(const struct heap_graph *graph, const char *pattern,
                                          bool **is_match);
