/* Compares the values of an event with the value of a comparison. */
#include "analysis/filter/probe.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/match.h"

static bool is_in_order(enum relation relation, int order)
{
    switch (relation) {
    case RELATION_EQUAL:
        return order == 0;
    case RELATION_LESS:
        return order < 0;
    case RELATION_AT_MOST:
        return order <= 0;
    case RELATION_GREATER:
        return order > 0;
    case RELATION_AT_LEAST:
        return order >= 0;
    default:
        return false;
    }
}

static bool test_text(const struct probe *probe, const char *text)
{
    enum relation relation = probe->comparison->relation;
    const char *wanted = probe->comparison->value.text;
    char *end;

    if (relation == RELATION_MATCHES)
        return glob_match(wanted, text);
    /* "9" is less than "10" to anyone who types a number. */
    if (relation != RELATION_EQUAL && probe->has_number) {
        long double number = strtold(text, &end);
        if (end > text && !*end)
            return !isnan(number) && is_in_order(relation, COMPARE(number, probe->number));
    }
    bool has_case = probe->field && probe->field->type != FIELD_GUID;
    return is_in_order(relation, has_case ? strcmp(text, wanted) : strcasecmp(text, wanted));
}

static bool test_bytes(const struct probe *probe, const struct value *value)
{
    CLEANUP(buffer_deinit) struct buffer digits = {0};

    buffer_hex(&digits, value->bytes, value->count);
    return test_text(probe, buffer_string(&digits));
}

static long double exact_number(const struct value *value)
{
    if (value->kind == VALUE_REAL)
        return value->real;
    return value->kind == VALUE_INT ? (long double)value->sint : (long double)value->uint;
}

/* A pattern sees a number as text output shows it. */
static bool number_matches(const char *pattern, const struct value *value)
{
    char digits[32];

    if (value->kind == VALUE_NAMED)
        return glob_match(pattern, value->text);
    if (value->kind == VALUE_BOOL)
        return glob_match(pattern, value->uint ? "true" : "false");
    if (value->kind == VALUE_HEX)
        snprintf(digits, sizeof(digits), "0x%" PRIx64, value->uint);
    else
        snprintf(digits, sizeof(digits), "%.*Lg", value->kind == VALUE_REAL ? 15 : 20,
                 exact_number(value));
    return glob_match(pattern, digits);
}

static bool test_number(const struct probe *probe, const struct value *value)
{
    enum relation relation = probe->comparison->relation;
    long double number = exact_number(value);

    if (relation == RELATION_MATCHES)
        return number_matches(probe->comparison->value.text, value);
    if (!probe->has_number || isnan(number))
        return false;
    if (value->kind == VALUE_REAL) /* 0.1 is a different number at each width */
        return is_in_order(relation, COMPARE(value->real, (double)probe->number));
    if (relation != RELATION_HAS_BITS)
        return is_in_order(relation, COMPARE(number, probe->number));
    return probe->number >= 0 && probe->number <= UINT64_MAX &&
           (value->uint & (uint64_t)probe->number) != 0;
}

static bool test_value(const struct probe *probe, const struct value *value)
{
    if (probe->comparison->relation == RELATION_IS_SET)
        return value_is_number(value) ? exact_number(value) != 0 : value->count > 0;
    if (value_is_number(value))
        return test_number(probe, value);
    if (value->kind == VALUE_BYTES)
        return test_bytes(probe, value);
    return value->kind == VALUE_TEXT && test_text(probe, value->text);
}

/* Follows the path from `step` on, through every item of each array on the way. */
static bool test_any(const struct probe *probe, size_t step, const struct value *value)
{
    if (value->kind == VALUE_LIST) {
        for (size_t i = 0; i < value->count; i++) {
            if (test_any(probe, step, &value->items[i]))
                return true;
        }
        return false;
    }
    if (step == probe->depth)
        return test_value(probe, value);
    return value->kind == VALUE_RECORD && probe->path[step] < value->count &&
           test_any(probe, step + 1, &value->items[probe->path[step]]);
}

const struct value *probe_outer_field(const struct probe *probe, const struct value *record)
{
    bool is_raw = probe->subject == SUBJECT_RAW_BYTES;
    uint32_t position = is_raw ? record->count - 1 : probe->path[0];

    /* What a payload was too short for is absent, and the raw bytes may stand in its place. */
    if (position >= record->count)
        return NULL;
    const struct value *field = &record->items[position];
    return is_raw == (field->kind == VALUE_BYTES && strcmp(field->name, RAW_FIELD) == 0) ? field
                                                                                         : NULL;
}

bool probe_test_fields(const struct probe *probe, const struct value *record)
{
    const struct value *field = probe_outer_field(probe, record);

    return field && test_any(probe, MIN(probe->depth, 1), field) != probe->comparison->is_negated;
}

bool probe_test_value(const struct probe *probe, const struct value *value)
{
    return test_any(probe, 0, value) != probe->comparison->is_negated;
}

struct value probe_column(const struct probe *probe, const struct catalog *catalog,
                          const struct event *event, struct guid_text *storage)
{
    switch (probe->subject) {
    case SUBJECT_ACTIVITY:
        return value_activity(event->activity, storage);
    case SUBJECT_RELATED_ACTIVITY:
        return value_activity(event->related_activity, storage);
    case SUBJECT_TIME:
        return value_milliseconds(event->time);
    case SUBJECT_PID:
        return value_uint(catalog_pid(catalog, event->process));
    case SUBJECT_TID:
        return value_uint(event->tid);
    case SUBJECT_PROVIDER:
        return value_text(event->type->provider);
    case SUBJECT_EVENT:
        return value_text(event->type->name);
    default:
        return value_uint(event->type->id);
    }
}

bool probe_test_column(const struct probe *probe, const struct catalog *catalog,
                       const struct event *event)
{
    struct guid_text storage;
    struct value column = probe_column(probe, catalog, event, &storage);

    return test_value(probe, &column) != probe->comparison->is_negated;
}
