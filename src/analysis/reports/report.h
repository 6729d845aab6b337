/* What every report has in common, so that `report`, `sql` and the overview treat them alike. */
#pragma once

#include "analysis/trace.h"
#include "model/table.h"

enum grouping {
    BY_DEFAULT,
    BY_TYPE,
    BY_METHOD,
    BY_STACK
};

/* Zero-initialised, they give each report's usual table. A report ignores those of others. */
struct report_options {
    enum grouping by;
    bool only_large;    /* alloc */
    bool waiting;       /* cpu: the time not running */
    bool by_total;      /* cpu: the order */
    const char *method; /* cpu: a glob of the methods whose callers and callees to show */
};

/* Each kind embeds it, as its first member. */
struct report {
    const struct report_kind *kind;
    struct trace *trace;
    struct report_options options;
};

struct findings;

struct report_kind {
    const char *name;         /* of its command, and of its table */
    const char *events;       /* what it is made from: "collections" */
    const char *record_flags; /* that give those */
    size_t size;
    struct error *(*subscribe)(struct report *report);
    void (*deinit)(struct report *report);
    bool (*is_empty)(const struct report *report);
    struct error *(*write)(struct report *report, struct table *table);
    struct error *(*summarize)(struct report *report, struct findings *findings);
};

#define REPORT(name) extern const struct report_kind name##_report;
#include "analysis/reports/reports.def"
#undef REPORT

/* It ends with NULL. */
extern const struct report_kind *const report_kinds[];

/* Subscribes to the trace's events. `options` may be NULL. */
MUST_USE struct error *report_create(const struct report_kind *kind, struct trace *trace,
                                     const struct report_options *options, struct report **report);
void report_destroy(struct report *report);

/* For CLEANUP. */
static inline void report_cleanup(struct report **report)
{
    report_destroy(*report);
}

/* The rest is for when all is read. */
static inline bool report_is_empty(const struct report *report)
{
    return report->kind->is_empty(report);
}

/* The warning for an empty report. It says how to record its events. */
MUST_USE struct error *report_missing(const struct report_kind *kind);

/* Exactly one table, even if it is empty. People get summaries and further tables around it. */
static inline MUST_USE struct error *report_write(struct report *report, struct table *table)
{
    return report->kind->write(report, table);
}
