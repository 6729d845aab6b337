/* The phrases from which the verdicts on a hang, and its tables, are made. */
#pragma once

#include "model/process_state.h"

/* The frame of the user's that answers for the stack, or NULL. */
const struct frame *blamed_frame(const struct process_state *state, struct frame_stack stack);

/* "Cart.cs:12", or nothing. */
void append_line(struct buffer *out, const struct frame *frame);

/* "Shop.Cart.Add in Cart.cs:12". */
void append_frame(struct buffer *out, const struct frame *frame);

/* That for the blamed frame, or else for the innermost that does not merely wait. */
void append_place(struct buffer *out, const struct process_state *state, struct frame_stack stack);

/* "thread 1234 (Importer)". */
void append_thread(struct buffer *out, const struct thread_state *thread);

/* "Shop.Cache.gate (Monitor)", or "a Task"; nothing for one that is unknown. */
void append_wait_target(struct buffer *out, const struct wait_target *target);

/* What the thread waits for, and who has that. */
void append_wait(struct buffer *out, const struct process_state *state,
                 const struct thread_state *thread);
