/* Picks the values of named columns and fields out of events of any type. */
#pragma once

#include "analysis/filter/probe.h"
#include "base/observer.h"

struct projected {
    struct comparison comparison; /* of which only the name counts */
    bool is_column;
    bool was_found;        /* in some event */
    struct value value;    /* of the latest event; null if it has none */
    struct guid_text text; /* of that, if it is an activity id */
};

/* Set `catalog`, and leave the rest zero. */
struct projection {
    const struct catalog *catalog;
    VEC(struct projected) names;
    size_t field_count;                /* of the names that are no columns */
    VEC(struct projection_plan) plans; /* by the type's index */
    VEC(struct probe) probes;
    struct payload_decoder decoder;
    struct arena strings;
};

void projection_deinit(struct projection *projection);

/* Adds a list of names, separated by commas, before the first event. */
MUST_USE struct error *projection_add(struct projection *projection, const char *list);

/*
 * Sets each name's value, until the next call. A member of an array of structs is a list. An event
 * is relevant unless fields were named and its type has none of them.
 */
MUST_USE struct error *project(struct projection *projection, const struct event *event,
                               bool *is_relevant);

/* After the last event: a misspelt name is a usage error, and one that was not met a warning. */
MUST_USE struct error *projection_review(const struct projection *projection,
                                         struct observer *observer);
