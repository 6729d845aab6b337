/* Runs the programs of lttng-tools. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/loop.h"

/* Zero-initialised, none is running. */
struct tool_run {
    pid_t pid;
    int output; /* a file in memory, with both its streams */
    const char *name;
    struct loop *loop;
};

struct tool_place {
    const char *home;  /* its LTTNG_HOME */
    int held;          /* a descriptor that stays open while it runs, or -1 */
    struct loop *loop; /* which turns while it is waited for */
};

/* `words` ends with NULL. The program has a session of its own, out of the terminal's reach. */
MUST_USE struct error *tool_start(struct tool_run *run, struct tool_place place,
                                  const char *const *words);

/* Whether tool_finish() would not have to wait. */
bool tool_is_done(const struct tool_run *run);

/* Waits for it, and appends what it wrote to `output`, which may be NULL. */
MUST_USE struct error *tool_finish(struct tool_run *run, struct buffer *output);

MUST_USE struct error *tool_run(struct tool_place place, const char *const *words,
                                struct buffer *output);
