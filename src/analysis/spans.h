/* What the runtime itself spent time on, for timelines: collections, their pauses, and the JIT. */
#pragma once

#include "analysis/trace.h"

struct span {
    const char *category; /* "gc", "gc pause" or "jit" */
    const char *name;
    int64_t start;
    int64_t end;
    uint32_t process;
    uint64_t tid;         /* where it started */
    bool is_concurrent;   /* it ran beside that thread, so it need not nest with its other spans */
    struct value details; /* a record */
};

/* The span is borrowed for the call. */
typedef struct error *span_handler(void *context, const struct span *span);

struct runtime_spans;

/* Subscribes to the trace's events. */
MUST_USE struct error *runtime_spans_create(struct trace *trace, span_handler *handle,
                                            void *context, struct runtime_spans **spans);
void runtime_spans_destroy(struct runtime_spans *spans);

/* For CLEANUP. */
static inline void runtime_spans_cleanup(struct runtime_spans **spans)
{
    runtime_spans_destroy(*spans);
}

/* Once all is read, hands over those that the filters picked, a category at a time. */
MUST_USE struct error *runtime_spans_finish(struct runtime_spans *spans);
