/* The events from which a reader learns the names of managed frames. */
#pragma once

#include "clr/providers.h"
#include "model/catalog.h"

/* Precompiled methods have no load event. Only CompilationDiagnostic tells where they are. */
#define NAMING_KEYWORDS (KEYWORD_JIT | KEYWORD_LOADER | KEYWORD_COMPILATION_DIAGNOSTIC)
#define NAMING_RUNDOWN (KEYWORD_JIT | KEYWORD_NGEN | KEYWORD_LOADER | RUNDOWN_AT_END)

enum naming_subject {
    NAMES_MODULE,
    NAMES_METHOD,
    NAMES_ENTRY_POINT,
};

struct naming_event {
    const char *provider;
    uint32_t id;
    enum naming_subject subject;
    bool is_farewell; /* the code is unloaded, or the recording of its process is over */
};

/* NULL if events of this type name nothing. */
const struct naming_event *naming_event_of(const struct event_type *type);

/* Whether it is a rundown's map from a method's code to its IL, which leads to lines. */
bool naming_is_offset_map(const struct event_type *type);

/* Set `catalog`, and leave the rest zero. */
struct opening_types {
    struct catalog *catalog;
    VEC(const struct event_type *) by_index;
};

/*
 * Replaces a type that names or maps code with one of the same payload, which says that the code
 * was there when the trace began. TraceEvent applies a closing rundown only to the events before
 * it.
 */
MUST_USE struct error *opening_types_convert(struct opening_types *types,
                                             const struct event_type **type);
void opening_types_deinit(struct opening_types *types);
