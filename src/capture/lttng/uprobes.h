/*
 * Uprobes on the functions through which a runtime logs, as one tracepoint of the kernel's. They do
 * nothing until a perf event is opened for it, and then only in that event's process. They are
 * removed however clrlens ends.
 *
 * They are defined in tracefs, and not through perf's own "uprobe" events: a thread that inherits
 * one of those kills its process.
 */
#pragma once

#include "capture/cleanup.h"
#include "capture/process/process.h"

/* Zero-initialised, it may be deinitialised. */
struct uprobes {
    uint64_t tracepoint; /* its id */
    char name[64];
    int tracefs;
    struct cleanup_task task;
};

/* Fails if the machine or the user cannot have any. */
MUST_USE struct error *uprobes_check(void);

/* For LTTng's tracepoints of these names, separated by commas. */
MUST_USE struct error *uprobes_init(struct uprobes *uprobes, struct cleanup *cleanup,
                                    const struct process *process, const char *tracepoints);

/* Close the perf events first. */
void uprobes_deinit(struct uprobes *uprobes);
