/* Frames as the host sees them. Each is made when it is first met, so equal ones are one pointer.
 */
#pragma once

#include <clrlens/trace.h>

#include "base/arena.h"
#include "base/vec.h"
#include "model/frame.h"

/* Set the first two, and leave the rest zero. */
struct shown_frames {
    const struct frame_table *table;
    struct arena *arena; /* gets the frames and their texts, which so outlive the table */
    VEC(const struct clrlens_frame *) by_id;
};

static inline void shown_frames_deinit(struct shown_frames *frames)
{
    vec_deinit(&frames->by_id);
}

MUST_USE struct error *show_frame(struct shown_frames *frames, uint32_t id,
                                  const struct clrlens_frame **shown);

/* Gives an array in the arena, which ends with NULL. */
MUST_USE struct error *show_stack(struct shown_frames *frames, struct frame_stack stack,
                                  const struct clrlens_frame *const **shown);
