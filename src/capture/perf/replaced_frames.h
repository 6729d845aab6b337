/*
 * Gives a loop that was replaced on the stack its caller back. The frame of the new code lies below
 * that of the old, and its frame pointer leads past it, and so past the return address.
 *
 * Only the runtime's events tell which code that is, and they come later than a sample's copy of
 * the stack can be kept. So the unwinder marks what would be the caller, and here it is kept or
 * not.
 */
#pragma once

#include "base/pin.h"
#include "capture/perf/unwinder.h"
#include "model/dispatch.h"

/* Zero-initialised, it may be deinitialised. */
struct replaced_frames {
    struct dispatcher dispatcher;
    VEC(struct replacement) ranges;
    address_list addresses;
    struct stack stack;
    struct event event;
    struct pin pin;
};

MUST_USE struct error *replaced_frames_init(struct replaced_frames *frames);
void replaced_frames_deinit(struct replaced_frames *frames);

/* Show it all events in time order. It may put another in an event's place, until the next call. */
MUST_USE struct error *replaced_frames_settle(struct replaced_frames *frames,
                                              const struct event **event);
