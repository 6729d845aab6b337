/* Gives the events of 32-bit processes 64-bit pointers, for readers that know one size a file. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

/*
 * Points the event at a wider payload, in `storage`. One whose layout is unknown, does not fit, or
 * has parts that are placed by offset or size, stays as it is, with its pointer size.
 */
MUST_USE struct error *widen_pointers(struct event *event, struct buffer *storage);
