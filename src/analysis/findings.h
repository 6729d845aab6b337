/* The verdicts on a trace or a heap, each with its culprit, its evidence and what to run next. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/table.h"

/* Among findings of one severity, this is the order of harm. A cause precedes its symptoms. */
enum finding_kind {
    FINDING_OUT_OF_MEMORY,
    FINDING_CRASH,
    FINDING_DEADLOCK,
    FINDING_STARVATION,
    FINDING_STUCK_AWAIT,
    FINDING_BLOCKED_FINALIZER,
    FINDING_ASSEMBLY_LEAK,
    FINDING_NATIVE_LEAK,
    FINDING_THREAD_LEAK,
    FINDING_MALLOC_FREE,
    FINDING_GC_COMMITTED,
    FINDING_MANAGED_LEAK,
    FINDING_SLOW_START,
    FINDING_N_PLUS_ONE,
    FINDING_SLOW_DEPENDENCY,
    FINDING_THROTTLED,
    FINDING_SLOW_ENDPOINT,
    FINDING_OUTLIERS,
    FINDING_CONTENTION,
    FINDING_CPU,
    FINDING_ALLOCATION,
    FINDING_GC_PAUSES,
    FINDING_EXCEPTIONS,
    FINDING_THREAD_CHURN,
    FINDING_HTTP_CLIENTS,
    FINDING_FAILED_LOAD,
    FINDING_FILE_OPENS,
    FINDING_JIT,
    FINDING_UNTRACED,
    FINDING_KIND_COUNT
};

/* For sets of kinds. */
#define FINDING_BIT(kind) (UINT64_C(1) << (kind))
#define KIND(name) FINDING_BIT(FINDING_##name)
#define ALL_FINDINGS UINT64_MAX

enum severity {
    SEVERITY_NOTE,     /* worth knowing, and true of healthy processes too */
    SEVERITY_WARNING,  /* it costs time or memory */
    SEVERITY_CRITICAL, /* the process died, hangs, or will */
};

/* The command that tells more. */
struct next_step {
    const char *command; /* "heap diff"; NULL if there is none */
    const char *options; /* what follows the input; may be NULL */
    const char *input;   /* NULL for that of the findings */
};

struct finding {
    enum finding_kind kind;
    enum severity severity;
    const char *culprit;   /* the user's method, field or type; NULL if none can be named */
    struct value evidence; /* null, or a list of texts: a stack, a path, or facts */
    struct next_step next;
    double weight;        /* orders those of one kind and severity, the greatest first */
    const char *summary;  /* whole sentences that name the culprit; findings_add() sets it */
    const char *endpoint; /* of requests that never finished; or NULL */
    bool is_wait;  /* its time goes on waiting for something that more CPU would not hasten */
    bool is_guess; /* it has only the look of trouble, and no harm was seen */
};

/* Zero-initialised, it is empty. */
struct findings {
    VEC(struct finding) all; /* always the worst first */
    struct arena texts;
};

void findings_deinit(struct findings *findings);

/* Copies all that the finding points to, and gives it the formatted summary. */
MUST_USE PRINTF_LIKE(3) struct error *findings_add(struct findings *findings,
                                                   const struct finding *finding,
                                                   const char *format, ...);

/* The same at the end of the list, with its own summary, for findings that are ranked already. */
MUST_USE struct error *findings_append(struct findings *findings, const struct finding *finding);

/* The first that is of one of the kinds, and at least that severe; or NULL. */
const struct finding *findings_find(const struct findings *findings, uint64_t kinds,
                                    enum severity least);

/* Removes those of which the test says so. */
void findings_drop(struct findings *findings, bool (*test)(const struct finding *, const void *),
                   const void *context);

/* The table `findings`, or prose for people. `input` is what follows a command's name. */
MUST_USE struct error *findings_write(const struct findings *findings, const char *input,
                                      struct table *table);

/* The parts of that, for those who set findings among other things. */
const char *finding_kind_name(enum finding_kind kind);
const char *severity_name(enum severity severity);
int finding_compare(const struct finding *a, const struct finding *b); /* the worse is less */
void append_next_step(struct buffer *out, const struct next_step *next, const char *input);
MUST_USE struct error *finding_remark(const struct finding *finding, const char *input,
                                      struct table *table);
