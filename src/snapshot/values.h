/*
 * What an object holds, as values for a table. A string is VALUE_TEXT. Other words, such as dates,
 * and "Shop.Order 0x7f3a5c012340" for an object that is not opened, are VALUE_NAMED.
 */
#pragma once

#include "model/value.h"
#include "snapshot/objects.h"

/* The first two members of the record of an object inside another. */
#define TYPE_MEMBER "@type"
#define ADDRESS_MEMBER "@address"

enum {
    DEEPEST_VALUE = 32
};

struct value_limits {
    size_t depth; /* 1 opens only the object itself. Strings, structs and boxes take none. */
    size_t items; /* of each collection */
};

#define USUAL_VALUE_LIMITS ((struct value_limits){.depth = 2, .items = 20})

/*
 * A record of its fields by name. That of a collection has `count` and `items`, and that of a
 * string or box has `value`. Inside another object, a collection is just the list of its items.
 */
MUST_USE struct error *read_fields(struct object_reader *reader, struct object object,
                                   struct value_limits limits, struct arena *arena,
                                   struct value *fields);

/* The value in one place, as it would be among those fields. */
MUST_USE struct error *read_value(struct object_reader *reader, struct place place,
                                  struct value_limits limits, struct arena *arena,
                                  struct value *value);
