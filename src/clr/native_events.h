/*
 * The events by which a trace describes code that the runtime's events do not, so that any machine
 * can name it. Mappings and symbols are those of Universal.System, which TraceEvent understands.
 */
#pragma once

#include "base/buffer.h"
#include "base/elf_identity.h"
#include "clr/os_events.h"
#include "model/owner.h"

/* All of the kernel is one mapping, which each process that ran in it has. */
#define KERNEL_PATH "vmlinux"
#define KERNEL_START UINT64_C(0xffff000000000000)

struct native_mapping {
    uint64_t start;
    uint64_t end; /* like every end here, the first address after it */
    uint64_t file_offset;
    const char *path; /* as the process sees it */
    struct elf_identity elf;
};

struct native_symbol {
    uint64_t start;
    uint64_t end;
    const char *name; /* demangled, and without its module */
};

/* Addresses are used again, so the method is part of what a line is known by. */
struct code_place {
    uint64_t address; /* within the instruction */
    uint64_t module_id;
    uint64_t token;
};

struct source_line {
    const char *file;
    uint32_t line; /* 0 if unknown */
};

/* A method that a dynamic one calls, and may have inlined. */
struct stub_target {
    const char *stub;   /* "lambda_method79" */
    const char *method; /* in full */
    uint64_t module_id; /* 0 if unknown */
    struct source_line line;
};

/* The event is borrowed for the call. */
typedef struct error *event_sink(void *context, const struct event *event);

/* Makes the events. Set the first three members, and leave the rest zero. */
struct native_emitter {
    struct catalog *catalog;
    event_sink *sink;
    void *context;
    int64_t time; /* that the next events bear */
    const struct event_type *types[8];
    uint32_t last_id;
    struct buffer payload;
};

void native_emitter_deinit(struct native_emitter *emitter);

/* A mapping whose `*id` is 0 gets a new one; another is said again. */
MUST_USE struct error *native_emitter_mapping(struct native_emitter *emitter, uint32_t process,
                                              const struct native_mapping *mapping, uint64_t *id);
MUST_USE struct error *native_emitter_symbol(struct native_emitter *emitter, uint32_t process,
                                             uint64_t mapping_id,
                                             const struct native_symbol *symbol);
MUST_USE struct error *native_emitter_line(struct native_emitter *emitter, uint32_t process,
                                           const struct code_place *place,
                                           const struct source_line *line);

/* The type that declares a nested type, or else a static field of the given name. */
MUST_USE struct error *native_emitter_declaration(struct native_emitter *emitter, uint32_t process,
                                                  uint64_t type_id, const char *field,
                                                  const char *declaring_type);

/* A static field of a generic class, and its type. Both have "!0" for the first type parameter. */
MUST_USE struct error *native_emitter_generic_static(struct native_emitter *emitter,
                                                     uint32_t process, const char *name,
                                                     const char *type, enum owner owner);

MUST_USE struct error *native_emitter_owner(struct native_emitter *emitter, uint32_t process,
                                            uint64_t module_id, const char *path, enum owner owner);
MUST_USE struct error *native_emitter_stub_target(struct native_emitter *emitter, uint32_t process,
                                                  const struct stub_target *target);
