/*
 * The one rule for whose an assembly is. The first of these that applies decides:
 *
 *  1. A recording says what was decided while its process was at hand.
 *  2. What lies in a shared framework's folder is the runtime's.
 *  3. A deps.json lists it as a project, a package or a part of the runtime.
 *  4. The entry assembly is the user's, and so is one that has its PDB beside it.
 *  5. So is one that was built in the same source tree as the entry assembly, or whose name
 *     starts with a word that only projects have.
 *  6. What was built with the runtime's core library is the runtime's, and the rest are packages.
 */
#pragma once

#include "clr/native_events.h"
#include "symbols/locator.h"
#include "symbols/modules.h"

/* Set the first two members, and leave the rest zero. */
struct ownership {
    const struct module_list *modules;
    struct locator *locator;
    VEC(struct application) applications; /* by process */
    VEC(bool) has_pdb;                    /* by module, for those examined so far */
    unsigned files_read;
};

void ownership_deinit(struct ownership *ownership);

/*
 * Looks at the files of the modules that are new, and tells the locator of any single-file bundle
 * that holds them. Call it before asking.
 */
MUST_USE struct error *ownership_update(struct ownership *ownership);

static inline bool ownership_is_current(const struct ownership *ownership)
{
    return !ownership->modules || ownership->has_pdb.count == ownership->modules->all.count;
}

enum owner ownership_of_module(const struct ownership *ownership,
                               const struct managed_module *module);

/* Puts the verdicts into a recording, but for those that a path gives on any machine. */
MUST_USE struct error *ownership_write(struct ownership *ownership, struct native_emitter *emitter);

/* For an assembly of which only the name is known, as in a Native AOT program. */
enum owner ownership_of_assembly(const struct ownership *ownership, uint32_t process,
                                 const char *name);

/* For a "Namespace.Type.Member" of no known module: by the user's types and by assemblies' names.
 */
MUST_USE struct error *ownership_of_name(struct ownership *ownership, uint32_t process,
                                         const char *name, enum owner *owner);

/*
 * The user's own word, which replaces the rule's verdict: lists of globs for the names of their
 * assemblies, or of their types and methods. Without any, or without settings, it changes nothing.
 */
enum owner owner_by_choice(const struct symbol_settings *settings, enum owner owner,
                           const char *module_path, const char *name);
