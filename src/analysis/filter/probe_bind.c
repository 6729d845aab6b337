/* Finds a comparison's subject in a type, and reads its value as that subject would have it. */
#include "analysis/filter/probe.h"

#include <ctype.h>
#include <strings.h>

#include "base/match.h"
#include "base/units.h"

#define FIELD_PREFIX "fields."
#define COLUMN_PREFIX "event."

const char *const subject_columns[SUBJECT_COUNT] = {
    [SUBJECT_TIME] = "time_ms",
    [SUBJECT_PID] = "pid",
    [SUBJECT_TID] = "tid",
    [SUBJECT_PROVIDER] = "provider",
    [SUBJECT_EVENT] = "event",
    [SUBJECT_ID] = "id",
    [SUBJECT_ACTIVITY] = "activity_id",
    [SUBJECT_RELATED_ACTIVITY] = "related_activity_id",
};

typedef int text_comparer(const char *a, const char *b, size_t length);

const struct field *field_unwrapped(const struct field *field)
{
    while (field->members.count == 1 && !*field->members.fields[0].name)
        field = &field->members.fields[0];
    return field;
}

/* A field's own name may hold dots too, so every field that begins the name is tried. */
static bool find_field(struct probe *probe, const struct layout *layout, const char *name,
                       text_comparer *compare)
{
    for (uint32_t i = 0; i < layout->count && probe->depth < ARRAY_SIZE(probe->path); i++) {
        size_t length = strlen(layout->fields[i].name);
        if (compare(layout->fields[i].name, name, length) != 0 || !strchr(".", name[length]))
            continue;

        const struct field *field = field_unwrapped(&layout->fields[i]);
        probe->path[probe->depth++] = i;
        if (!name[length]) {
            probe->field = field;
            return true;
        }
        if (find_field(probe, &field->members, name + length + 1, compare))
            return true;
        probe->depth--;
    }
    return false;
}

static enum subject find_column(const char *name)
{
    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        if (subject_columns[subject] && strcmp(subject_columns[subject], name) == 0)
            return subject;
    }
    return SUBJECT_ABSENT;
}

static enum subject find_subject(struct probe *probe, const struct layout *layout, const char *name)
{
    size_t skipped = starts_with(name, COLUMN_PREFIX) ? strlen(COLUMN_PREFIX) : 0;
    enum subject column = find_column(name + skipped);

    if (find_field(probe, layout, name, strncmp))
        return SUBJECT_FIELD;
    if (column != SUBJECT_ABSENT)
        return column;
    if (starts_with(name, FIELD_PREFIX))
        name += strlen(FIELD_PREFIX);
    if (find_field(probe, layout, name, strncmp) || find_field(probe, layout, name, strncasecmp))
        return SUBJECT_FIELD;
    return strcasecmp(name, RAW_FIELD) == 0 ? SUBJECT_RAW_BYTES : SUBJECT_ABSENT;
}

static bool succeeds(struct error *error)
{
    bool is_success = !error;

    error_destroy(error);
    return is_success;
}

/* The unit in which the name says that it counts time, or 0. */
static int64_t time_unit(const char *name)
{
    if (ends_with(name, "Ns") || ends_with(name, "_ns"))
        return 1;
    if (ends_with(name, "Ms") || ends_with(name, "_ms") || ends_with(name, "Milliseconds"))
        return MILLISECOND;
    return 0;
}

bool probe_read_number(const char *text, int64_t unit, long double *number)
{
    int64_t duration = 0;
    uint64_t bytes = 0;
    char *end;

    if (!isdigit((unsigned char)text[strspn(text, "+-.")]))
        return false;
    *number = strtold(text, &end);
    if (!*end)
        return true;
    bool is_number =
        unit ? succeeds(parse_duration(text, &duration)) : succeeds(parse_size(text, 1, &bytes));
    *number = unit ? (long double)duration / unit : bytes;
    return is_number;
}

static const struct enumerator *find_enumerator(const struct enumeration *enumeration,
                                                const char *name, size_t length)
{
    for (size_t i = 0; i < enumeration->count; i++) {
        const struct enumerator *item = &enumeration->items[i];
        if (strncasecmp(item->name, name, length) == 0 && !item->name[length])
            return item;
    }
    return NULL;
}

/* A name, or for flags several, as in A|B. */
static bool read_enumerators(const struct enumeration *enumeration, const char *text,
                             long double *number)
{
    uint64_t bits = 0;

    do {
        size_t length = enumeration->is_flags ? strcspn(text, "|") : strlen(text);
        const struct enumerator *item = find_enumerator(enumeration, text, length);
        if (!item)
            return false;
        bits |= item->value;
        text += length;
    } while (*text++);
    *number = bits;
    return true;
}

bool probe_read_truth(const char *text, long double *number)
{
    *number = strcasecmp(text, "true") == 0;
    return *number != 0 || strcasecmp(text, "false") == 0;
}

static bool read_value(struct probe *probe)
{
    const char *text = probe->comparison->value.text;
    const struct field *field = probe->field;

    if (field && field->enumeration && read_enumerators(field->enumeration, text, &probe->number))
        return true;
    if (probe_read_truth(text, &probe->number))
        return true;
    return probe_read_number(text, time_unit(field ? field->name : probe->comparison->name.text),
                             &probe->number);
}

static bool is_numeric(const struct probe *probe)
{
    if (!probe->field)
        return probe->subject != SUBJECT_PROVIDER && probe->subject != SUBJECT_EVENT &&
               probe->subject != SUBJECT_RAW_BYTES && probe->subject < SUBJECT_ACTIVITY;
    return probe->field->type <= FIELD_VARUINT || probe->field->type == FIELD_PORT;
}

static bool matches_an_enumerator(const struct enumeration *enumeration, const char *pattern)
{
    for (size_t i = 0; i < enumeration->count; i++) {
        if (glob_match(pattern, enumeration->items[i].name))
            return true;
    }
    return enumeration->is_flags;
}

static bool is_sensible(const struct probe *probe)
{
    const struct comparison *comparison = probe->comparison;
    const struct enumeration *enumeration = probe->field ? probe->field->enumeration : NULL;

    if (comparison->relation == RELATION_IS_SET)
        return true;
    if (probe->field && probe->field->type == FIELD_STRUCT)
        return false;
    if (comparison->relation == RELATION_MATCHES)
        return !enumeration || matches_an_enumerator(enumeration, comparison->value.text);
    return probe->has_number || !is_numeric(probe);
}

struct probe probe_bind(const struct comparison *comparison, const struct event_type *type)
{
    struct probe probe = {.comparison = comparison};

    probe.subject = find_subject(&probe, &type->layout, comparison->name.text);
    if (probe.subject != SUBJECT_ABSENT) {
        probe.has_number = read_value(&probe);
        probe.is_sensible = is_sensible(&probe);
    }
    return probe;
}
