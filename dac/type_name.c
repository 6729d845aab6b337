/*
 * The DAC calls a type "<Unloaded Type>" if it was emitted at run time, or is made of one that was.
 * Such a name is put together here, from the metadata.
 */
#include "type_name.h"

#include <string.h>

#include "metadata.h"
#include "method_table.h"

enum {
    DEEPEST_NAME = 32,
    HIGHEST_RANK = 32,
};

/* It lies before a generic type's dictionaries. The last one starts with the arguments. */
struct dictionary_counts {
    uint16_t dictionaries;
    uint16_t arguments;
};

static char16_t text[DAC_LONGEST_TEXT];
static size_t length;

static uint32_t room(void)
{
    return (uint32_t)(DAC_LONGEST_TEXT - length);
}

/* Steps over what a call has written. */
static bool take_written(void)
{
    size_t start = length;

    while (room() > 1 && text[length])
        length++;
    return length > start;
}

static void append(char16_t unit)
{
    if (room() > 1)
        text[length++] = unit;
}

static bool append_definition(struct com_object *metadata, uint32_t token, unsigned depth)
{
    uint32_t outer, written;

    if (depth < DEEPEST_NAME && CALL(metadata, METADATA_OUTER_TYPE, token, &outer) &&
        append_definition(metadata, outer, depth + 1))
        append('+');
    return CALL(metadata, METADATA_TYPE, token, text + length, room(), &written, NULL, NULL) &&
           take_written();
}

/* Only an array of several dimensions has bounds, a word for each, in its base size. */
static void append_rank(uint32_t base_size)
{
    size_t rank = excess(base_size, SMALLEST_OBJECT) / sizeof(uint64_t);

    append('[');
    for (size_t i = 1; i < MIN(rank, HIGHEST_RANK); i++)
        append(',');
    append(']');
}

static bool append_type(uint64_t type, unsigned depth);

static void append_arguments(uint64_t dictionaries, unsigned depth)
{
    struct dictionary_counts counts = {0};

    read_memory(dictionaries - sizeof(counts), &counts, sizeof(counts));

    uint64_t arguments = read_word(dictionaries + (counts.dictionaries - 1) * sizeof(uint64_t));
    for (size_t i = 0; i < counts.arguments && room() > 1; i++) {
        append(i == 0 ? '[' : ',');
        if (!append_type(read_word(arguments + i * sizeof(uint64_t)), depth + 1))
            append('?');
    }
    append(']');
}

static bool append_type(uint64_t type, unsigned depth)
{
    static const char16_t unloaded[] = u"<Unloaded Type>";
    struct method_table table = {0};
    struct com_object *metadata;
    struct sos_type data;
    uint32_t written;

    if (depth > DEEPEST_NAME || room() < ARRAY_SIZE(unloaded))
        return false;
    text[length] = 0;
    if (CALL(sos, SOS_TYPE_NAME, type, room(), text + length, &written) &&
        memcmp(text + length, unloaded, sizeof(unloaded)) != 0 && take_written())
        return true;

    read_memory(type, &table, sizeof(table));
    if ((table.flags & TYPE_CATEGORY) == TYPE_IS_ARRAY) {
        bool has_element = append_type(table.element, depth + 1);
        append_rank(table.base_size);
        return has_element;
    }
    if (!CALL(sos, SOS_TYPE, type, &data) || !(metadata = metadata_of(data.module)) ||
        !append_definition(metadata, data.token, 0))
        return false;
    if (table.flags & TYPE_GENERICS)
        append_arguments(table.element, depth);
    return true;
}

const char16_t *type_name(uint64_t type)
{
    length = 0;

    bool is_known = append_type(type, 0);
    text[length] = 0;
    return is_known ? text : NULL;
}
