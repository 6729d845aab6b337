/* The few places where memory piles up, what each holds, and why that is still alive. */
#pragma once

#include "analysis/heap/roots.h"
#include "base/buffer.h"
#include "model/table.h"

enum suspect_kind {
    SUSPECT_OTHER,
    SUSPECT_COLLECTION,
    SUSPECT_EVENT,
    SUSPECT_TIMER,
    SUSPECT_CLOSURE,
    SUSPECT_CANCELLATION,
    SUSPECT_ASYNC_METHOD,
    SUSPECT_CHAIN,
    SUSPECT_LARGE_OBJECT,
    SUSPECT_WEAK_TABLE,
    SUSPECT_FINALIZER_QUEUE,
    SUSPECT_HANDLES,
    SUSPECT_UNREACHABLE,
    SUSPECT_KIND_COUNT
};

/* So many objects of one type. */
struct objects_of_type {
    const char *type;
    uint64_t count;
    uint64_t bytes; /* their own */
};

enum {
    SUSPECT_CONTENTS = 3
};

struct suspect {
    enum suspect_kind kind;
    const struct root_group *root;
    struct objects_of_type holder; /* `type` is NULL if the root itself is the holder */
    struct objects_of_type held;   /* `type` is NULL if no type stands out */
    uint32_t object;               /* a holder, or failing that a held object; or NO_OBJECT */
    const char *owner; /* the nearest type above the holder that is no mere link, or NULL */
    bool is_in_root;   /* the root refers straight to the holder */

    /*
     * What the holder, the held objects and those in between retain, less what is another
     * suspect's. `contents` are the types that most of it has, as far as there are any.
     */
    uint64_t retained_bytes;
    struct objects_of_type contents[SUSPECT_CONTENTS];

    struct value path;       /* from the root to the held objects */
    struct value other_path; /* to a second holder, if most of them have one; else null */
};

/* Zero-initialised, it may be deinitialised. */
struct suspects {
    const struct heap_graph *graph;
    VEC(struct suspect) found; /* the biggest first; each has at least 5% of the heap */
    struct arena texts;
};

/* It borrows from the roots and their graph. */
MUST_USE struct error *suspects_init(struct suspects *suspects, const struct root_set *roots);
void suspects_deinit(struct suspects *suspects);

MUST_USE struct error *suspects_tabulate(const struct suspects *suspects, struct table *table);

/* Whole sentences: what holds what, what the bytes are, and what to do about it. */
void suspect_append_summary(const struct suspect *suspect, struct buffer *out);
const char *suspect_advice(const struct suspect *suspect);
