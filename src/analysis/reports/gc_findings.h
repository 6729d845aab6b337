/* The findings on collections: a heap that grows or is full, pauses, and needless triggers. */
#pragma once

#include "analysis/collections.h"
#include "analysis/reports/breakdown.h"

typedef VEC(struct collection) collection_list;

struct gc_facts {
    struct report *report;
    const collection_list *picked;    /* in time order */
    const struct breakdown *triggers; /* a group for each of those, which weighs its pause */
    int64_t longest_pause;
};

MUST_USE struct error *judge_collections(const struct gc_facts *gc);
