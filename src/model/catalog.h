/*
 * What events refer to by number: their types, processes and stacks. Sources that are read together
 * share one catalog, so the numbers mean the same in all of them, and outlive them.
 */
#pragma once

#include "base/intern.h"
#include "base/pin.h"
#include "model/event.h"

struct process_identity {
    uint32_t machine; /* keeps one pid on two machines apart */
    uint32_t pid;     /* 0 if unknown */
    const char *name; /* NULL until a source learns it */
    int32_t live_pid; /* as we number it, if a live source has learnt that; or else 0 */
};

/* Added to a pid that is already another process's. It is above any of Linux, and round. */
enum {
    PID_STEP = 10000000
};

/* In place of the outermost address, it says that the stack went on. */
#define STACK_CUT UINT64_C(1)

/* Zero-initialised, it is empty. */
struct catalog {
    struct arena arena; /* for the names and layouts of types and processes */
    uint32_t added_types;
    VEC(struct process_identity) processes;
    struct map process_numbers;
    struct interner stacks;
    uint64_t stack_frames;                /* in all of them */
    VEC(const struct event_type *) marks; /* see marks.h */
    struct interner misfits; /* "PROVIDER/EVENT" of each type that a decoded payload did not fit */
    struct pin pin;
};

void catalog_deinit(struct catalog *catalog);

/* Copies the type and gives it an index. What it points to must be static or in the arena. */
MUST_USE struct error *catalog_add_type(struct catalog *catalog, const struct event_type *type,
                                        const struct event_type **added);

MUST_USE struct error *catalog_intern_process(struct catalog *catalog, uint32_t machine,
                                              uint32_t pid, uint32_t *process);

/* From now on catalog_intern_process() gives this process for that machine and pid. */
static inline MUST_USE struct error *
catalog_alias_process(struct catalog *catalog, uint32_t machine, uint32_t pid, uint32_t process)
{
    return map_put(&catalog->process_numbers, map_pair(machine, pid), process);
}

static inline uint32_t catalog_pid(const struct catalog *catalog, uint32_t process)
{
    return catalog->processes.items[process].pid;
}

/* An empty stack is NO_STACK. */
MUST_USE struct error *catalog_intern_stack(struct catalog *catalog, struct stack stack,
                                            uint32_t *id);
struct stack catalog_stack(const struct catalog *catalog, uint32_t id);

static inline struct stack event_stack(const struct catalog *catalog, const struct event *event)
{
    return event->lent_stack ? *event->lent_stack : catalog_stack(catalog, event->stack);
}
