/* The managed modules of each process, from the runtime's load and rundown events. */
#pragma once

#include "base/intern.h"
#include "model/dispatch.h"
#include "model/owner.h"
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
    bool is_only_mapped;     /* then its place in the list means nothing */
    enum owner owner;        /* if the trace says; ask owners/ownership.h */
};

/* Paths, of which each is "" if it is not known. */
struct process_command {
    const char *executable;
    const char *entry_assembly;
};

/* Zero-initialised, it is empty. */
struct module_list {
    VEC(struct managed_module) all;
    VEC(struct timeline) processes; /* a module's id is an address, and is used again like one */
    VEC(struct process_command) commands;
    struct interner keys; /* of `all` */
    struct interner paths;
    uint64_t revision; /* grows with all that it learns */
};

void module_list_deinit(struct module_list *list);

MUST_USE struct error *module_list_subscribe(struct module_list *list,
                                             struct dispatcher *dispatcher);

/* Adds the assemblies that a process has mapped, for a trace that has no events of the runtime. */
MUST_USE struct error *module_list_subscribe_mappings(struct module_list *list,
                                                      struct dispatcher *dispatcher);

/* These two fill a list that no events come to. A path that is there already changes nothing. */
MUST_USE struct error *module_list_add(struct module_list *list, uint32_t process,
                                       const char *path);
MUST_USE struct error *module_list_set_command(struct module_list *list, uint32_t process,
                                               const char *executable, const char *entry_assembly);

/* For a single-file program: gives each module that has only a name the path that it would have. */
MUST_USE struct error *module_list_place_beside(struct module_list *list, uint32_t process,
                                                const char *executable);

struct process_command module_list_command(const struct module_list *list, uint32_t process);

/* Valid until the next event. An unknown module has "" for every text. */
const struct managed_module *module_list_find(const struct module_list *list, uint32_t process,
                                              uint64_t id, int64_t time);

/* The last that had the id, even if it is gone. */
const struct managed_module *module_list_latest(const struct module_list *list, uint32_t process,
                                                uint64_t id);

/* What a method's or a module's event says of it, by the event's name. */
struct sighting sighting_in(const struct event *event);
