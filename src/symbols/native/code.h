/* Where each process had its native code, from a trace's mapping and symbol events. */
#pragma once

#include "model/dispatch.h"
#include "symbols/native/aot_state.h"
#include "symbols/native/libraries.h"
#include "symbols/timeline.h"

/* Zero-initialised, it knows no code. */
struct native_code {
    VEC(struct native_process) processes; /* by their numbers in the catalog */
    VEC(struct known_mapping) mappings;
    VEC(struct native_symbol) symbols;
    VEC(struct elf_identity) identities;
    struct map identity_by_id; /* the latest of any process, as an index plus one */
    struct libraries libraries;
    struct libraries aot_data; /* the types of Native AOT programs */
    struct arena arena;
    struct buffer name;
    uint64_t revision; /* grows with all that it learns */
};

/* Valid until the next call. */
struct native_place {
    const char *path; /* NULL if no mapping holds the address */
    uint64_t mapping_id;
    uint64_t offset;             /* the address as the file's own symbols and addr2line count */
    struct native_symbol symbol; /* its name is NULL if no function holds the address */
    bool is_method;              /* the symbol is of a precompiled assembly */
};

void native_code_deinit(struct native_code *code);

MUST_USE struct error *native_code_subscribe(struct native_code *code,
                                             struct dispatcher *dispatcher);

/* The process's mappings. */
const struct timeline *native_code_timeline(const struct native_code *code, uint32_t process);

bool native_code_is_aot(const struct native_code *code, uint32_t process);

MUST_USE struct error *native_code_aot_state(struct native_code *code,
                                             const struct locator *locator, uint32_t process,
                                             uint64_t leaf, enum aot_state *state);

/* The name of a Native AOT program's type, valid until the next call; NULL without its symbols. */
MUST_USE struct error *native_code_aot_type(struct native_code *code, const struct locator *locator,
                                            uint32_t process, uint64_t type_id, const char **name);

/* Takes the symbol from the trace, or else from a file of the same build. */
MUST_USE struct error *native_code_find(struct native_code *code, const struct locator *locator,
                                        uint32_t process, uint64_t address, int64_t time,
                                        struct native_place *place);
