/* A struct clrlens_value is a struct value under another name. */
#include <clrlens/value.h>

#include "model/value.h"

static const struct value *inside(const struct clrlens_value *value)
{
    static const struct value none = {VALUE_NULL};

    return value ? (const struct value *)value : &none;
}

enum clrlens_kind clrlens_value_kind(const struct clrlens_value *value)
{
    static const enum clrlens_kind kinds[] = {
        [VALUE_NULL] = CLRLENS_VALUE_NONE,     [VALUE_BOOL] = CLRLENS_VALUE_BOOL,
        [VALUE_INT] = CLRLENS_VALUE_INT,       [VALUE_UINT] = CLRLENS_VALUE_UINT,
        [VALUE_HEX] = CLRLENS_VALUE_UINT,      [VALUE_NAMED] = CLRLENS_VALUE_ENUM,
        [VALUE_REAL] = CLRLENS_VALUE_REAL,     [VALUE_TEXT] = CLRLENS_VALUE_TEXT,
        [VALUE_BYTES] = CLRLENS_VALUE_BYTES,   [VALUE_LIST] = CLRLENS_VALUE_ARRAY,
        [VALUE_RECORD] = CLRLENS_VALUE_STRUCT,
    };

    return kinds[inside(value)->kind];
}

const char *clrlens_value_name(const struct clrlens_value *value)
{
    return inside(value)->name ?: "";
}

uint64_t clrlens_value_uint(const struct clrlens_value *value)
{
    const struct value *number = inside(value);

    return value_is_number(number) && number->kind != VALUE_REAL ? number->uint : 0;
}

int64_t clrlens_value_int(const struct clrlens_value *value)
{
    return (int64_t)clrlens_value_uint(value);
}

double clrlens_value_real(const struct clrlens_value *value)
{
    return value_as_real(inside(value));
}

const char *clrlens_value_text(const struct clrlens_value *value)
{
    return value_as_text(inside(value));
}

const uint8_t *clrlens_value_bytes(const struct clrlens_value *value)
{
    return inside(value)->kind == VALUE_BYTES ? inside(value)->bytes : NULL;
}

size_t clrlens_value_count(const struct clrlens_value *value)
{
    return inside(value)->count;
}

const struct clrlens_value *clrlens_value_at(const struct clrlens_value *value, size_t index)
{
    const struct value *list = inside(value);

    if ((list->kind != VALUE_LIST && list->kind != VALUE_RECORD) || index >= list->count)
        return NULL;
    return (const struct clrlens_value *)&list->items[index];
}

const struct clrlens_value *clrlens_value_find(const struct clrlens_value *value, const char *name)
{
    const struct value *record = inside(value);

    for (size_t i = 0; name && record->kind == VALUE_RECORD && i < record->count; i++) {
        if (strcmp(record->items[i].name, name) == 0)
            return clrlens_value_at(value, i);
    }
    return NULL;
}
