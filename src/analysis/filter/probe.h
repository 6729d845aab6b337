/* One comparison made ready for one event type: where its field lies, and what its value means. */
#pragma once

#include "analysis/filter/expression.h"
#include "model/catalog.h"
#include "model/guid_text.h"
#include "model/payload.h"

enum subject {
    SUBJECT_ABSENT, /* the type has nothing by that name */
    SUBJECT_FIELD,
    SUBJECT_RAW_BYTES,
    SUBJECT_TIME,
    SUBJECT_PID,
    SUBJECT_TID,
    SUBJECT_PROVIDER,
    SUBJECT_EVENT,
    SUBJECT_ID,
    SUBJECT_ACTIVITY,
    SUBJECT_RELATED_ACTIVITY,
    SUBJECT_COUNT
};

/* The names of the subjects that are columns; NULL for the others. */
extern const char *const subject_columns[SUBJECT_COUNT];

struct probe {
    long double number; /* wide enough for every 64-bit integer */
    const struct comparison *comparison;
    const struct field *field; /* NULL unless the subject is a field */
    enum subject subject;
    bool has_number;
    bool is_sensible; /* the value is one that the subject could have */
    uint8_t depth;
    uint32_t path[MAX_LAYOUT_DEPTH + 1]; /* the field's position, then its members' */
};

/* Borrows the comparison. */
struct probe probe_bind(const struct comparison *comparison, const struct event_type *type);

#define WHOLE_PAYLOAD SIZE_MAX

/* How many of a payload's first fields it reads: 0 for a column, and at most WHOLE_PAYLOAD. */
static inline size_t probe_fields_needed(const struct probe *probe)
{
    if (probe->subject == SUBJECT_RAW_BYTES)
        return WHOLE_PAYLOAD;
    return probe->subject == SUBJECT_FIELD ? (size_t)probe->path[0] + 1 : 0;
}

/* Decodes that many. With none needed, it leaves the record as it is. */
static inline MUST_USE struct error *decode_needed_fields(struct payload_decoder *decoder,
                                                          const struct event *event, size_t needed,
                                                          struct value *record)
{
    if (needed == WHOLE_PAYLOAD)
        return payload_decode(decoder, event, record);
    return needed > 0 ? payload_decode_first(decoder, event, needed, record) : NULL;
}

/* The value of a subject that is a column. An activity id has its text in `storage`. */
struct value probe_column(const struct probe *probe, const struct catalog *catalog,
                          const struct event *event, struct guid_text *storage);

/* The payload's field that is or holds any other subject, or NULL if this payload lacks it. */
const struct value *probe_outer_field(const struct probe *probe, const struct value *record);

/* Whether the comparison holds for the event's column, or for any item of a field. */
bool probe_test_column(const struct probe *probe, const struct catalog *catalog,
                       const struct event *event);
bool probe_test_fields(const struct probe *probe, const struct value *record);

/* The same for a value that is at hand, for a probe without a path. */
bool probe_test_value(const struct probe *probe, const struct value *value);

/* 12, -0.5, 1e6, 0x1f, 64KB; or 5ms, if `unit` is that of a subject that counts time, and not 0. */
bool probe_read_number(const char *text, int64_t unit, long double *number);
bool probe_read_truth(const char *text, long double *number);

/* Steps into the nameless structs that only wrap an array's element. */
const struct field *field_unwrapped(const struct field *field);
