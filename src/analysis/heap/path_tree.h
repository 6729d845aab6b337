/*
 * The shortest paths of a set of objects, merged by shape: objects that are reached from one root
 * through the same types share a step. A list or a tree is one step however deep it is, also if its
 * nodes are linked through other types. Where fields are known, those of an object that has few of
 * its kind lead to steps of their own.
 */
#pragma once

#include "analysis/heap/owner_path.h"

#define NO_STEP UINT32_MAX

enum step_kind {
    STEP_ROOT,
    STEP_OBJECTS,
    STEP_GAP, /* steps left out of a path that is too long, or one of too many shapes */
};

enum {
    MAX_DETOURS = 3
};

struct path_step {
    enum step_kind kind;
    uint32_t parent; /* a lower index; NO_STEP for a root */
    uint32_t depth;
    uint32_t type;    /* of STEP_OBJECTS */
    uint32_t example; /* its first object; with that one's holder, a reference that it stands for */
    uint32_t last;    /* its last, which is among the farthest */
    uint32_t field;   /* by which all its runs begin, or NO_FIELD */
    uint32_t objects; /* on the way to a wanted object, or wanted; a step with none is disused */
    uint32_t runs;    /* how many of those came straight from the step before */
    uint32_t count;   /* how many of those are wanted */
    uint64_t bytes;   /* of the wanted ones */
    uint32_t loop;    /* the step that paths through this one can return to, or NO_STEP */
    uint32_t detour_count;         /* one more than MAX_DETOURS stands for many */
    uint32_t detours[MAX_DETOURS]; /* the types through which paths return to this step */
};

/* Zero-initialised, it may be deinitialised. */
struct path_tree {
    const struct shortest_paths *paths; /* borrowed */
    VEC(struct path_step) steps;        /* the first are the root groups, in their order */
    uint32_t *object_steps;             /* by object; NO_STEP if it is on no wanted path */
    uint32_t *object_fields; /* by object, or NULL: that by which its holder refers to it */
};

/* `is_wanted` is by object, and is needed only during the call. NULL wants them all. */
MUST_USE struct error *path_tree_init(struct path_tree *tree, const struct shortest_paths *paths,
                                      const bool *is_wanted);
void path_tree_deinit(struct path_tree *tree);

/*
 * Replaces the steps with those of other paths. `objects` has all that are on these, in the order
 * of the shortest paths. The caller has set `object_steps` to NO_STEP for any others among them.
 */
MUST_USE struct error *path_tree_read(struct path_tree *tree, const uint32_t *objects, size_t count,
                                      const bool *is_wanted);

/* Before many of those: or else each would search a large array anew for its few elements. */
MUST_USE struct error *path_tree_learn_fields(struct path_tree *tree);

/* The steps that have wanted objects, by their bytes, most first. */
typedef VEC(uint32_t) path_endings;
MUST_USE struct error *path_tree_endings(const struct path_tree *tree, path_endings *endings);

/* The root's label or the type's name, without what path_tree_describe() adds to it. */
const char *path_step_name(const struct path_tree *tree, uint32_t step);

const struct type_traits *path_step_traits(const struct path_tree *tree, uint32_t step);

/* The step at which the path to this one starts. It is also the index of its root group. */
uint32_t path_step_root(const struct path_tree *tree, uint32_t step);

/* The path to the step, as a list of texts in the arena, root first. */
MUST_USE struct error *path_tree_describe(const struct path_tree *tree, uint32_t step,
                                          struct arena *arena, struct value *path);

/* The same for people: see owner_path.h. */
MUST_USE struct error *path_tree_describe_owner(const struct path_tree *tree, uint32_t step,
                                                enum path_style style, struct arena *arena,
                                                struct owner_path *path);
void path_tree_trace(const struct path_tree *tree, uint32_t step, struct whole_path *whole);
