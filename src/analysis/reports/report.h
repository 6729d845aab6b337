/* What every report has in common, so that `report`, `sql` and the overview treat them alike. */
#pragma once

#include "analysis/blame.h"
#include "analysis/findings.h"
#include "analysis/stack_cell.h"
#include "analysis/trace.h"
#include "base/wording.h"

enum grouping {
    BY_DEFAULT,
    BY_TYPE,
    BY_METHOD,
    BY_STACK,
    BY_CALL,
    BY_REQUEST,
};

/* Zero-initialised, they give each report's usual table. A report ignores those of others. */
struct report_options {
    enum grouping by;
    size_t frames;      /* how many of a stack text shows; 0 for the usual */
    bool only_large;    /* alloc */
    bool waiting;       /* cpu: the time not running, in place of the time running */
    bool by_total;      /* cpu: the order */
    const char *method; /* cpu: a glob of the methods whose callers and callees to show */
    bool is_asked_for;  /* startup: it is not just one of all reports */
};

/* Each kind embeds it, as its first member. */
struct report {
    const struct report_kind *kind;
    struct trace *trace;
    struct report_options options;
    struct buffer summary;    /* the figures, in whole sentences */
    struct findings findings; /* a next step without a command is this report */
    struct buffer concern;    /* the sentences of those that are more than notes */
    struct arena texts;
    bool is_covered; /* for a kind without ranges: its events would have been recorded */
    bool is_concluded;
    struct stack_cell stack_cell;
};

struct report_kind {
    const char *name;          /* of its command, and of its table */
    const char *events;        /* what it is made from: "collections" */
    const char *recorded_with; /* for reword(); NULL if the command of its name records them */
    struct event_range ranges[MAX_RANGES]; /* any of which brings them */
    size_t size;
    /* Either may be NULL. The list is subscribed to last, with the report as its context. */
    struct error *(*subscribe)(struct report *report);
    const struct subscription *subscriptions;

    void (*deinit)(struct report *report);
    bool (*is_empty)(const struct report *report);
    /* Called once, before `write`, unless it is empty. It does the sums, and judges them. */
    struct error *(*conclude)(struct report *report);
    bool always_concludes; /* since only then is it known whether it is empty */
    struct error *(*write)(struct report *report, struct table *table);
    /* Further tables and remarks, for people, unless it is empty. It may be NULL. */
    struct error *(*elaborate)(struct report *report, struct table *table);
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

/* The rest is for when all is read. First this fills in the summary and the findings. */
MUST_USE struct error *report_conclude(struct report *report);

static inline bool report_is_empty(const struct report *report)
{
    return report->kind->is_empty(report);
}

/* Whether the recording asked for its events. */
enum coverage report_coverage(const struct report *report);

/* The warning for an empty report. It says how to record its events, if they were not. */
MUST_USE struct error *report_missing(const struct report *report);

/* Exactly one table, even if it is empty. People get summaries and further tables around it. */
MUST_USE struct error *report_write(struct report *report, struct table *table);

/* For reports: people need a column of pids only if there are several. */
static inline unsigned report_pid_flags(const struct report *report)
{
    return report->trace->catalog->processes.count > 1 ? 0 : COLUMN_HIDDEN;
}

static inline struct value report_pid(const struct report *report, uint32_t process)
{
    return value_uint(catalog_pid(report->trace->catalog, process));
}

/* For reports: an amount in the trace's period, per second. */
uint64_t report_rate(const struct report *report, uint64_t amount);

/* For reports of live bytes: says so if any samples could not be followed. */
MUST_USE struct error *report_remark_unfollowed(uint64_t count, struct table *table);

/* For reports: adds a sentence to a summary. */
PRINTF_LIKE(2) void add_sentence(struct buffer *text, const char *format, ...);
