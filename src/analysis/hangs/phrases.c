#include "analysis/hangs/phrases.h"

#include <inttypes.h>

#include "analysis/blame.h"
#include "base/file.h"
#include "base/match.h"

const struct frame *blamed_frame(const struct process_state *state, struct frame_stack stack)
{
    size_t depth = stack_blame(&state->frames, stack);

    return depth < stack.depth ? frame_get(&state->frames, stack.frames[depth]) : NULL;
}

void append_line(struct buffer *out, const struct frame *frame)
{
    if (frame && frame->line > 0)
        buffer_printf(out, "%s:%" PRIu32, path_base_name(frame->file), frame->line);
}

void append_frame(struct buffer *out, const struct frame *frame)
{
    buffer_printf(out, "%s%s", frame->source_name, frame->line > 0 ? " in " : "");
    append_line(out, frame);
}

void append_place(struct buffer *out, const struct process_state *state, struct frame_stack stack)
{
    static const char *const waiting[] = {"System.Threading.*", "System.Runtime.CompilerServices.*",
                                          "Interop.*", NULL};
    const struct frame *frame = blamed_frame(state, stack);

    for (size_t i = 0; !frame && i < stack.depth; i++) {
        const struct frame *outer = frame_get(&state->frames, stack.frames[i]);
        if (!glob_match_any(waiting, outer->runtime_name) || i + 1 == stack.depth)
            frame = outer;
    }
    if (frame)
        append_frame(out, frame);
    else
        buffer_puts(out, "native code");
}

void append_thread(struct buffer *out, const struct thread_state *thread)
{
    buffer_printf(out, "thread %" PRIu32, thread->tid);
    if (thread->name)
        buffer_printf(out, " (%s)", thread->name);
}

void append_wait_target(struct buffer *out, const struct wait_target *target)
{
    if (target->name)
        buffer_printf(out, "%s (%s)", target->name, target->kind);
    else if (target->type)
        buffer_printf(out, "the %s of a %s", target->kind, target->type);
    else if (target->kind)
        buffer_printf(out, "%s %s", strchr("AEIOa", *target->kind) ? "an" : "a", target->kind);
}

void append_wait(struct buffer *out, const struct process_state *state,
                 const struct thread_state *thread)
{
    if (thread->owner == NO_THREAD) {
        append_wait_target(out, &thread->target);
        buffer_puts(out,
                    thread->has_owner_ended ? ", which a thread has left locked as it ended" : "");
        return;
    }

    uint32_t owner = state->threads.items[thread->owner].tid;
    if (thread->is_joining) {
        buffer_printf(out, "the end of thread %" PRIu32, owner);
    } else {
        append_wait_target(out, &thread->target);
        buffer_printf(out, ", which thread %" PRIu32 " %s", owner,
                      thread->activity == THREAD_BLOCKED ? "holds" : "runs");
    }
}
