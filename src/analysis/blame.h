/*
 * What a stack says: which frame of the user's answers for it, and what its thread is doing. The
 * only names that these rules know are .NET's own, and its conventions.
 */
#pragma once

#include "model/frame.h"

#define NO_USER_CODE_LABEL "[no code of yours]"

/*
 * The innermost frame of the user's that is a cause of the leaf, or else the depth. Middleware that
 * only hands a request on is none, and nor is code that only completed a task that others awaited.
 */
size_t stack_blame(const struct frame_table *frames, struct frame_stack stack);

/* The next such frame beyond the one at `index`, or else the depth. */
size_t stack_blame_beyond(const struct frame_table *frames, struct frame_stack stack, size_t index);

/*
 * Of a stack with nobody to blame: whether that may only seem so. A frame lacks its name or its
 * owner, or is the stub of an endpoint whose method was inlined and is not known.
 */
bool stack_may_hide_user(const struct frame_table *frames, struct frame_stack stack);

/* Whether it hands a request to the next middleware or to an endpoint. */
bool frame_is_pipeline(const struct frame *frame);

/* Whether its leaf is a middleware, or a method that one calls directly. */
bool stack_is_in_middleware(const struct frame_table *frames, struct frame_stack stack);

/* The innermost frame whose runtime name matches one of the globs, or else the depth. */
size_t stack_find(const struct frame_table *frames, struct frame_stack stack,
                  const char *const *globs);

/* A worker of the thread pool that spins or sleeps for want of work. */
bool stack_is_idle_worker(const struct frame_table *frames, struct frame_stack stack);

/* One that has work. A stack that was cut short may be one, and counts. */
bool stack_is_pool_work(const struct frame_table *frames, struct frame_stack stack);

/* Whether it is busy handing an event to a recording. */
bool stack_writes_event(const struct frame_table *frames, struct frame_stack stack);

/* Whether it serves a WebSocket or a connection of SignalR, which is one request while it lasts. */
bool stack_is_connection(const struct frame_table *frames, struct frame_stack stack);

enum wait_kind {
    WAIT_UNKNOWN, /* it may as well be running native code, or the JIT */
    WAIT_FOR_LOCK,
    WAIT_FOR_TASK,
    WAIT_OTHER, /* a sleep, an event, a semaphore */
};

/* By the frames inside the user's innermost. Before .NET 10, `lock` has no frame. */
enum wait_kind stack_wait_kind(const struct frame_table *frames, struct frame_stack stack);
