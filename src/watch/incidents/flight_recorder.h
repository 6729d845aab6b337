/*
 * The part of a tracer that keeps its target's last minutes in a ring, and tells the daemon what
 * the target throws.
 *
 *     MESSAGE_COPY_RING   to it, with the path of the copy
 *     MESSAGE_THROWN      from it, with a type; at most once a second for each
 *     MESSAGE_UNHANDLED   from it, with the type of the exception that is ending the process
 *     MESSAGE_DIED        from it, if the process's events end without a shutdown
 */
#pragma once

#include "watch/rules/config.h"
#include "watch/tracer.h"

/* The ring is a file at `path`, which opens in any reader at any time, with its frames named. */
MUST_USE struct error *flight_recorder_join(struct tracer *tracer,
                                            const struct ring_settings *settings, const char *path);
