/* Where each process had its managed methods, from the events of load, unload and rundown. */
#pragma once

#include "base/intern.h"
#include "clr/source_names.h"
#include "model/dispatch.h"
#include "symbols/modules.h"

/* Zero-initialised, it knows no code. */
struct managed_code {
    VEC(struct managed_process) processes; /* by their numbers in the catalog */
    struct module_list modules;
    struct interner methods;
    struct interner names;
    struct buffer scratch;
    uint64_t revision; /* grows with all that it learns */
};

/* Strings are valid as long as the code map. */
struct managed_method {
    uint64_t key; /* equal where name and module are */
    const char *name;
    const struct managed_module *module; /* valid until the next event */
    uint32_t token;                      /* in that module's metadata; 0 for a dynamic method */
    enum method_result result;
    uint64_t precompiled_start; /* of its code, if that is ReadyToRun; or else 0 */
    bool is_replacement;        /* on the stack, of a loop in the frame of its caller */
};

void managed_code_deinit(struct managed_code *code);

/* Its `modules` subscribe by themselves. */
MUST_USE struct error *managed_code_subscribe(struct managed_code *code,
                                              struct dispatcher *dispatcher);

/* The process's methods. Occupants are equal where the methods read the same. */
const struct timeline *managed_code_timeline(const struct managed_code *code, uint32_t process);

bool managed_code_find(const struct managed_code *code, uint32_t process, uint64_t address,
                       int64_t time, struct managed_method *method);

/* Whether a rundown listed the process's methods. */
bool managed_code_has_rundown(const struct managed_code *code, uint32_t process);
