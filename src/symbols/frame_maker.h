/* Turns what the resolver found into frames, with their spellings and their owners. */
#pragma once

#include "model/frame.h"
#include "symbols/resolver.h"
#include "symbols/thread_work.h"

/* Set the first two members, and leave the rest zero. */
struct frame_maker {
    struct resolver *resolver;
    struct frame_table *frames;
    struct map methods; /* their frames, by their keys */
    struct buffer text;
    struct buffer source_name;
};

void frame_maker_deinit(struct frame_maker *maker);

MUST_USE struct error *make_frame(struct frame_maker *maker, struct code_address at,
                                  const struct resolution *found, uint32_t *id);

#define NO_FRAME UINT32_MAX

/* The one method of the user's that a dynamic method serves, or else NO_FRAME. */
MUST_USE struct error *make_served_frame(struct frame_maker *maker, uint32_t process,
                                         const char *stub, bool wants_line, uint32_t *id);

/*
 * Replaces a frame that is only an offset, an address or a stub by that of all its like: "[GC]",
 * "[JIT]", "[runtime]", "[kernel]", or its library's name. Others stay.
 */
MUST_USE struct error *make_summed_frame(struct frame_maker *maker, uint32_t process,
                                         enum thread_work work, uint32_t *id);
