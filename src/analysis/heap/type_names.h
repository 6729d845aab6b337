/* How people read and type the names of types and fields. */
#pragma once

#include "base/buffer.h"
#include "model/heap_graph.h"

/* Leaves out namespaces and outer types: "Dictionary<String, Session>". */
void type_append_short_name(struct buffer *out, const char *name);

/* Leaves out type arguments too: "Entry[]" for "Dictionary<String, Session>.Entry[]". */
void type_append_bare_name(struct buffer *out, const char *name);

/* Leaves out only the type arguments: "System.Collections.Generic.Dictionary.Entry[]". */
void type_append_definition_name(struct buffer *out, const char *name);

/*
 * For people: a short name, with the compiler's own put into words, and "<…>" for type arguments
 * that are too long. `is_qualified` keeps the namespaces, if there is room.
 */
void type_append_source_name(struct buffer *out, const char *name, bool is_qualified);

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
