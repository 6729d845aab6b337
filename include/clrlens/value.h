/* An event's fields: numbers, texts and bytes, in arrays and structs. */
#ifndef CLRLENS_VALUE_H
#define CLRLENS_VALUE_H

#include <clrlens/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * These functions accept NULL, and give 0, "" or NULL for it and for a value of another kind. So
 * they chain: clrlens_value_text(clrlens_value_find(fields, "ExceptionType")).
 */
struct clrlens_value;

enum clrlens_kind {
    CLRLENS_VALUE_NONE = 0, /* NULL */
    CLRLENS_VALUE_BOOL = 1,
    CLRLENS_VALUE_INT = 2,
    CLRLENS_VALUE_UINT = 3, /* also a pointer, and a number that its enumeration has no name for */
    CLRLENS_VALUE_ENUM = 4, /* a number, and as text its name: "Induced", or "A|B" for flags */
    CLRLENS_VALUE_REAL = 5,
    CLRLENS_VALUE_TEXT = 6, /* also a GUID, and a date in the form of ISO 8601 */
    CLRLENS_VALUE_BYTES = 7,
    CLRLENS_VALUE_ARRAY = 8,
    CLRLENS_VALUE_STRUCT = 9
};

enum clrlens_kind clrlens_value_kind(const struct clrlens_value *value);

/* Of a struct's member. */
const char *clrlens_value_name(const struct clrlens_value *value);

/* Each converts any BOOL, INT, UINT or ENUM as a cast does. The last takes REAL too. */
int64_t clrlens_value_int(const struct clrlens_value *value);
uint64_t clrlens_value_uint(const struct clrlens_value *value);
double clrlens_value_real(const struct clrlens_value *value);

/* Of TEXT or ENUM, in UTF-8. It ends with a NUL, and may hold others before that. */
const char *clrlens_value_text(const struct clrlens_value *value);
const uint8_t *clrlens_value_bytes(const struct clrlens_value *value);

/* The items of an ARRAY, the members of a STRUCT, or the bytes of BYTES or of a text. */
size_t clrlens_value_count(const struct clrlens_value *value);

/* An item or a member; NULL past the last. */
const struct clrlens_value *clrlens_value_at(const struct clrlens_value *value, size_t index);

/* A struct's first member with exactly this name, or NULL. */
const struct clrlens_value *clrlens_value_find(const struct clrlens_value *value, const char *name);

#ifdef __cplusplus
}
#endif

#endif
