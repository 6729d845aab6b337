/*
 * The paths from roots to some objects, told by the fields that they pass through:
 * static Shop.Cache.sessions → Dictionary._entries → Entry[] → Session.
 *
 * A list or a tree is one step however deep it is, so that all of its objects share a path.
 */
#pragma once

#include "analysis/heap/owner_path.h"

/* Zero-initialised, it may be deinitialised. */
struct field_paths {
    const struct shortest_paths *paths; /* borrowed */
    VEC(struct link) links;             /* the first are the root groups, in their order */
    uint32_t *object_links;             /* by object */
};

/* `objects` is needed only during the call. */
MUST_USE struct error *field_paths_init(struct field_paths *found,
                                        const struct shortest_paths *paths, const uint32_t *objects,
                                        size_t count);
void field_paths_deinit(struct field_paths *found);

/* For one of those objects: a number that it shares with all that are held in the same way. */
static inline uint32_t field_path_of(const struct field_paths *found, uint32_t object)
{
    return found->object_links[object];
}

const struct root_group *field_path_root(const struct field_paths *found, uint32_t object);

/* A list of texts in the arena, from the root to the object. */
MUST_USE struct error *field_path_describe(const struct field_paths *found, uint32_t object,
                                           struct arena *arena, struct value *path);

/* The same for people: see owner_path.h. */
MUST_USE struct error *field_path_describe_owner(const struct field_paths *found, uint32_t object,
                                                 struct arena *arena, struct owner_path *path);
