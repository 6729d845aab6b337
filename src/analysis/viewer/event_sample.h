/*
 * As many events as fit a budget. When it is spent, the kind of event that takes most of it loses a
 * random half. So a rare kind stays whole however many events of other kinds there are.
 */
#pragma once

#include "base/map.h"
#include "model/event.h"

struct sampled_event {
    struct event event; /* detached */
    uint64_t serial;
    uint32_t kind;
    uint32_t site;
    bool is_pinned; /* as the first of its kind at its site */
};

struct event_stratum {
    VEC(struct sampled_event) kept; /* in the order offered */
    uint64_t offered;
    size_t loose_cost; /* of those that are not pinned */
    unsigned pins;
    unsigned halvings;
};

/* Set the budget, and leave the rest zero. */
struct event_sample {
    size_t budget; /* in bytes of payloads, and a little for each event */
    size_t loose_cost;
    size_t pinned_cost;
    uint64_t serial;
    VEC(struct event_stratum) strata; /* by kind */
    struct map pinned;                /* by kind and site */
};

void event_sample_deinit(struct event_sample *sample);

/* Kinds are small numbers. */
MUST_USE struct error *event_sample_offer(struct event_sample *sample, const struct event *event,
                                          uint32_t kind, uint32_t site);

/* Thins the sample further, until its payloads can be deflated to so many bytes. */
MUST_USE struct error *event_sample_squeeze(struct event_sample *sample, size_t deflated_limit);

/* How many offered events a kept one stands for. */
double event_sample_weight(const struct event_sample *sample, const struct sampled_event *kept);
