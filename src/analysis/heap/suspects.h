/* The few places where memory piles up, what each holds, and why that is still alive. */
#pragma once

#include "analysis/findings.h"
#include "analysis/heap/accumulations.h"

enum suspect_kind {
    SUSPECT_OTHER,
    SUSPECT_COLLECTION,
    SUSPECT_CACHE,
    SUSPECT_CHANNEL,
    SUSPECT_QUEUE,
    SUSPECT_DISPOSABLES,
    SUSPECT_EVENT,
    SUSPECT_TIMER,
    SUSPECT_CLOSURE,
    SUSPECT_CANCELLATION,
    SUSPECT_ASYNC_METHOD,
    SUSPECT_CHAIN,
    SUSPECT_STRING_BUILDER,
    SUSPECT_TREE,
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
    bool is_own;
};

enum {
    SUSPECT_CONTENTS = 3
};

struct suspect {
    enum suspect_kind kind;
    uint8_t number; /* of its accumulation */
    const struct root_group *root;
    struct objects_of_type holder; /* `type` is NULL if the root itself is the holder */
    struct objects_of_type held;   /* `type` is NULL if no type stands out */
    struct objects_of_type owner;  /* whose field the holder is; `type` may be NULL */
    const char *field;             /* of the owner, or "" */
    const char *start;             /* the type at which `owner_path` starts, if not at a root */
    uint32_t object;               /* a holder, or failing that a held object; or NO_OBJECT */
    bool is_in_root;               /* the root refers straight to the holder */
    bool has_grown;                /* it was found among objects that are new */
    bool is_compared;              /* with an earlier heap, in which it had `earlier_bytes` */
    bool is_of_runtime;            /* neither the user nor a package has a part in it */

    /*
     * What the holder, the held objects and those in between retain, less what is another
     * suspect's. `contents` are the types that most of it has, as far as there are any.
     */
    uint64_t retained_bytes;
    uint64_t earlier_bytes; /* at most that, if it was too small to be a suspect */
    struct objects_of_type contents[SUSPECT_CONTENTS];

    struct value path; /* from the root to the held objects */
    struct owner_path owner_path;
    struct value other_path; /* to a second holder, if most of them have one; else empty */
    struct owner_path other_owner_path;

    struct value samples; /* null, unless its contents were read: a few keys or items, as texts */
    bool has_keys;
};

/* Zero-initialised, it may be deinitialised. */
struct suspects {
    const struct heap_graph *graph;
    VEC(struct suspect) found; /* the biggest first */
    struct arena texts;
};

/* It borrows from the roots and their graph. */
MUST_USE struct error *suspects_init(struct suspects *suspects, const struct root_set *roots,
                                     enum path_style style);

/* The same, but if it needs the dominator tree, it leaves that in `tree`, which was empty. */
struct dominator_tree;
MUST_USE struct error *suspects_init_keeping(struct suspects *suspects,
                                             const struct root_set *roots, enum path_style style,
                                             struct dominator_tree *tree);

/* The same among some sampled objects, whose weights stand in for the retained bytes. */
struct weighed_object {
    uint32_t object;
    uint64_t weight;
    uint8_t number; /* comes back: that of its suspect, or 0 */
};

MUST_USE struct error *suspects_init_sampled(struct suspects *suspects,
                                             const struct shortest_paths *paths,
                                             struct weighed_object *samples, size_t count);
void suspects_deinit(struct suspects *suspects);

/* Tells each of them how large it was in an earlier heap of the process. */
void suspects_compare(struct suspects *suspects, const struct suspects *earlier);

/* Whether a comparison shows it to have grown by more than a busy process wavers. */
bool suspect_is_growing(const struct suspect *suspect);

/* Unless growth or the lack of it is known, only what has the shape of a leak is a warning. */
enum severity suspect_severity(const struct suspect *suspect);

MUST_USE struct error *suspects_tabulate(const struct suspects *suspects, struct table *table);

/* Whole sentences: what holds what, what the bytes are, and what to do about it. */
void suspect_append_summary(const struct suspect *suspect, struct buffer *out);
void suspect_append_contents(const struct suspect *suspect, struct buffer *out);
const char *suspect_advice(const struct suspect *suspect);

/* The user's field or type that is most to blame, or else the holder. */
void suspect_append_culprit(const struct suspect *suspect, struct buffer *out);
