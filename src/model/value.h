/* One value of any kind: a payload's field, or a table's cell. It borrows all that it points to. */
#pragma once

#include <string.h>

#include "base/common.h"

enum value_kind {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_UINT,
    VALUE_HEX,   /* an unsigned number that people read in hexadecimal */
    VALUE_NAMED, /* an unsigned number, and in `text` its name in an enumeration */
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_BYTES,
    VALUE_LIST,
    VALUE_RECORD, /* a list whose items have names */
};

struct value {
    enum value_kind kind;
    uint32_t count; /* of bytes or items */
    union {
        uint64_t uint; /* 0 unless the value is a number */
        int64_t sint;
        double real;
    };
    union {
        const char *text; /* untrusted; `count` bytes, then a NUL */
        const uint8_t *bytes;
        const struct value *items;
    };
    union {
        const char *name;          /* in a record */
        const struct frame *frame; /* in a stack, if the item is one */
    };
};

static inline struct value value_null(void)
{
    return (struct value){.kind = VALUE_NULL};
}

static inline struct value value_bool(bool truth)
{
    return (struct value){.kind = VALUE_BOOL, .uint = truth};
}

static inline struct value value_int(int64_t number)
{
    return (struct value){.kind = VALUE_INT, .sint = number};
}

static inline struct value value_uint(uint64_t number)
{
    return (struct value){.kind = VALUE_UINT, .uint = number};
}

static inline struct value value_real(double number)
{
    return (struct value){.kind = VALUE_REAL, .real = number};
}

/* NULL gives the null value. */
static inline struct value value_text(const char *text)
{
    if (!text)
        return value_null();
    return (struct value){.kind = VALUE_TEXT, .count = (uint32_t)strlen(text), .text = text};
}

static inline struct value value_list(const struct value *items, size_t count)
{
    return (struct value){.kind = VALUE_LIST, .count = (uint32_t)count, .items = items};
}

static inline struct value value_record(const struct value *items, size_t count)
{
    return (struct value){.kind = VALUE_RECORD, .count = (uint32_t)count, .items = items};
}

/* Tables give times and durations in milliseconds. */
static inline struct value value_milliseconds(int64_t nanoseconds)
{
    return value_real((double)nanoseconds / 1e6);
}

/* And shares from 0 to 100. */
static inline struct value value_percent(uint64_t part, uint64_t whole)
{
    return value_real(whole > 0 ? 100.0 * (double)part / (double)whole : 0);
}

static inline struct value value_if(bool is_known, struct value value)
{
    return is_known ? value : value_null();
}

static inline bool value_is_number(const struct value *value)
{
    return value->kind >= VALUE_BOOL && value->kind <= VALUE_REAL;
}

/* Any number as a double; anything else is 0. */
static inline double value_as_real(const struct value *value)
{
    if (value->kind == VALUE_REAL)
        return value->real;
    return value->kind == VALUE_INT ? (double)value->sint : (double)value->uint;
}

/* A text, or an enumeration's name; anything else is "". */
static inline const char *value_as_text(const struct value *value)
{
    return value->kind == VALUE_TEXT || value->kind == VALUE_NAMED ? value->text : "";
}
