/* The SQL commands and HTTP calls that a request makes, as DiagnosticSource tells of them. */
#pragma once

#include "base/intern.h"
#include "base/units.h"
#include "model/value.h"

enum call_kind {
    CALL_SQL,
    CALL_HTTP,
};

/* "sql", "http". */
const char *call_kind_name(enum call_kind kind);

struct call {
    enum call_kind kind;
    uint32_t site;        /* where it began */
    const char *target;   /* the statement, or "GET host/path"; equal ones are one pointer */
    struct period period; /* one that is not finished ends with its request */
    bool is_finished;
    bool has_failed;
    uint64_t key; /* the tracker's */
};

typedef VEC(struct call) call_list;

/* An event of DiagnosticSource. Its arguments are a list of records, each of a key and a value. */
struct diagnostic {
    const char *source;
    const char *name;
    const struct value *arguments;
};

/* NULL if it has none of that key. */
const char *diagnostic_argument(const struct diagnostic *diagnostic, const char *key);

enum call_kind diagnostic_call_kind(const struct diagnostic *diagnostic);

/* Whether it ends a call that went wrong: with an exception, or a status of 500 or more. */
bool diagnostic_tells_failure(const struct diagnostic *stop);

/* What begins the one target that stands for all beyond the limit. */
#define OTHER_TARGETS "[other "

/* Zero-initialised, it is empty. */
struct call_targets {
    struct interner texts;
    struct buffer text;
};

void call_targets_deinit(struct call_targets *targets);

/* Leaves `target` as it is if the event names none. */
MUST_USE struct error *call_targets_read(struct call_targets *targets,
                                         const struct diagnostic *diagnostic, const char **target);

/* One request's calls to one target. */
struct call_tally {
    enum call_kind kind;
    uint32_t site; /* of the longest */
    const char *target;
    uint64_t count;
    uint64_t failed;
    double time;
    int64_t longest;
    int64_t busy_time;  /* in which any of them was under way */
    struct period span; /* from the first to the last */
    bool is_under_way;  /* at the request's end */
};

typedef VEC(struct call_tally) call_tallies;

/* Replaces the tallies with those of the calls, which are in the order of their starts. */
MUST_USE struct error *calls_tally(const call_list *calls, call_tallies *tallies);
