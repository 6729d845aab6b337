/* Tells a mistyped name from one that merely picks nothing. Each fault is a usage error. */
#pragma once

#include "analysis/filter/probe.h"

/* The types that names are checked against: first a trace's own, then the rest of the runtime's. */
struct vocabulary {
    VEC(struct event_type) types;
    size_t traced_count;
};

static inline void vocabulary_deinit(struct vocabulary *vocabulary)
{
    vec_deinit(&vocabulary->types);
}

/* Takes the types so far as the trace's own, and adds those of the runtime. */
MUST_USE struct error *vocabulary_add_runtime(struct vocabulary *vocabulary);

/* `subject` is SUBJECT_EVENT or SUBJECT_PROVIDER. */
MUST_USE struct error *check_type_name(const struct vocabulary *vocabulary, enum subject subject,
                                       const struct token *glob);

MUST_USE struct error *check_comparison(const struct vocabulary *vocabulary,
                                        const struct comparison *comparison);
