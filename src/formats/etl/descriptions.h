/* What is known of the events of applications' providers, from manifests and from merging. */
#pragma once

#include "base/intern.h"
#include "formats/etl/record.h"

/* Who gave a description. Each manifest in the trace has a number of its own after these. */
enum describer {
    BY_MERGING,
    BY_USER,
    BY_FIRST_EMBEDDED
};

/* It has no padding. */
struct description_key {
    struct guid provider;
    uint32_t describer;
    uint16_t id;
    uint8_t version;
    bool is_classic;
};

struct description {
    const char *provider;
    const char *name; /* NULL if it has none */
    struct layout layout;
};

/* Set `arena`, which gets all that event types will point to, and leave the rest zero. */
struct descriptions {
    struct arena *arena;
    struct interner keys;
    VEC(struct description) items;
    struct interner providers; /* their GUIDs */
    VEC(const char *) provider_names;
};

void descriptions_deinit(struct descriptions *descriptions);

/* A later one replaces an earlier one. These two borrow what is in the arena. */
MUST_USE struct error *descriptions_add(struct descriptions *descriptions,
                                        const struct description_key *key,
                                        const struct description *description);
MUST_USE struct error *descriptions_name_provider(struct descriptions *descriptions,
                                                  const struct guid *guid, const char *name);

/* These two give NULL if there is none. */
const struct description *descriptions_find(const struct descriptions *descriptions,
                                            const struct description_key *key);
const char *descriptions_provider(const struct descriptions *descriptions, const struct guid *guid);

/* False if no provider has this name, in whichever case. */
bool descriptions_find_provider(const struct descriptions *descriptions, const char *name,
                                struct guid *guid);

/* "Request" and "Start" give "RequestStart". Either may be ""; if both are, the name is NULL. */
MUST_USE struct error *name_by_task(struct arena *arena, const char *task, const char *opcode,
                                    const char **name);
