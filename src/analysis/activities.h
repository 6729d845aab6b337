/*
 * What the application marks with a pair of events, such as RequestStart and RequestStop.
 *
 * A stop ends the latest start of its name and activity id on its own thread. Failing that it ends
 * one on another thread, if the id, or its being the only one, leaves no doubt.
 */
#pragma once

#include "analysis/spans.h"

/* Set the first three, and leave the rest zero. */
struct activities {
    struct trace *trace;
    span_handler *handle; /* an event without a partner is a span that ends as it starts */
    void *context;
    struct interner names;   /* provider, a NUL, and the name without its Start or Stop */
    VEC(struct role) roles;  /* by the type's index */
    VEC(struct start) slots; /* the starts that wait for their stops */
    uint32_t first_free;     /* slots are numbered from 1 */
    struct map latest_by_key;
    struct map innermost_by_thread;
    uint64_t start_count;
    struct payload_decoder decoder;
};

/* Spans are handed over as they end, if the filters picked their start. */
MUST_USE struct error *activities_subscribe(struct activities *activities);

/* Hands over the starts that never stopped. */
MUST_USE struct error *activities_finish(struct activities *activities);
void activities_deinit(struct activities *activities);
