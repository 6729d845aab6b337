/* The managed modules of each process, from the runtime's load and rundown events. */
#pragma once

#include "base/intern.h"
#include "model/dispatch.h"
#include "symbols/ecma/pdb_id.h"
#include "symbols/timeline.h"

struct managed_module {
    uint32_t process;
    uint32_t number; /* in the list */
    uint64_t id;
    const char *path;     /* only a name, for one that came from memory */
    const char *pdb_path; /* where it was built */
    struct pdb_id pdb_id;
    bool has_several_builds; /* that were loaded in turn; then it has no pdb_id */
};

/* Zero-initialised, it is empty. */
struct module_list {
    VEC(struct managed_module) all;
    VEC(struct timeline) processes; /* a module's id is an address, and is used again like one */
    struct interner keys;           /* of `all` */
    struct interner paths;
    uint64_t revision; /* grows with all that it learns */
};

void module_list_deinit(struct module_list *list);

MUST_USE struct error *module_list_subscribe(struct module_list *list,
                                             struct dispatcher *dispatcher);

/* Valid until the next event. An unknown module has "" for every text. */
const struct managed_module *module_list_find(const struct module_list *list, uint32_t process,
                                              uint64_t id, int64_t time);

/* The last that had the id, even if it is gone. */
const struct managed_module *module_list_latest(const struct module_list *list, uint32_t process,
                                                uint64_t id);

/* What a method's or a module's event says of it, by the event's name. */
struct sighting sighting_in(const struct event *event);
