/*
 * A stretch of a live trace, with the symbols and the stacks that only it needs.
 *
 * Both only ever grow, so a window is closed when it is full, and all of it is forgotten. The next
 * begins with the events of the code that is still loaded, and so needs no rundown.
 */
#pragma once

#include "capture/perf/replaced_frames.h"
#include "capture/process/tracker.h"
#include "capture/record/loaded_code.h"
#include "watch/profiles/kinds.h"

/* What outlasts the windows. The first three are borrowed. */
struct window_context {
    const struct source_info *info;
    const struct process *process;
    void *handler_context;
    sample_handler *const *handlers;          /* for each kind of sampling */
    const struct subscription *subscriptions; /* which see an event after the samplers */
    struct loaded_code code;
    struct native_emitter emitter; /* set its catalog, and that of the code's types */
};

/* Zero-initialised, it is closed. */
struct window {
    struct window_context *context;
    struct catalog stacks;
    struct frame_table frames;
    struct dispatcher dispatcher;
    struct trace trace;
    struct sampler *samplers[SAMPLING_COUNT];
    struct replaced_frames replaced;
    struct tracker tracker;
    uint64_t code_changes;
    VEC(uint32_t) copied_frames; /* by their own id, that in the other table plus one */
    VEC(uint32_t) path;
};

/* `process` is the target's number in the tracer's catalog. */
MUST_USE struct error *window_open(struct window *window, struct window_context *context,
                                   uint32_t process);
void window_close(struct window *window);

static inline bool window_is_open(const struct window *window)
{
    return window->context;
}

bool window_is_full(const struct window *window);

/* An event that says where code lies; and any other. */
MUST_USE struct error *window_note_code(struct window *window, const struct event *event);
MUST_USE struct error *window_take(struct window *window, const struct event *event);

/*
 * Names a sample's site and label, as a stack of `table`. That must be one and the same for as long
 * as the window is open.
 */
MUST_USE struct error *window_name(struct window *window, enum sampling sampling,
                                   struct stack_key key, struct frame_table *table,
                                   uint32_t *stack);
