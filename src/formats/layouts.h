/* Making layouts of what a trace declares, within the limits, in any format. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/schema.h"

/* An event without a name is called "EventID(7)", as in PerfView. */
#define NAMELESS_EVENT "EventID"

MUST_USE struct error *name_if_nameless(struct arena *arena, struct event_type *type);

/* These two copy the name of a provider, an event, a field or an enumerator. */
MUST_USE struct error *keep_name_bytes(struct arena *arena, const void *text, size_t size,
                                       const char **name);
MUST_USE struct error *keep_name(struct arena *arena, const char *text, const char **name);

typedef VEC(struct field) field_list;

/* Appends a field of zeroes. */
MUST_USE struct error *field_list_extend(field_list *fields);
MUST_USE struct error *field_list_keep(const field_list *fields, struct arena *arena,
                                       struct layout *layout);

/* Makes the field an array of what it was, which may be an array. */
MUST_USE struct error *field_make_array(struct field *field, enum field_repeat repeat,
                                        uint32_t count, struct arena *arena);

/* Zeroed room for an enumeration's items. */
MUST_USE struct error *new_enumerators(struct arena *arena, size_t count,
                                       struct enumerator **items);
