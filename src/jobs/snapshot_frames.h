/* Gives the methods of a snapshot their frames, with owners and source lines. */
#pragma once

#include "jobs/snapshot_input.h"
#include "snapshot/state/state.h"
#include "symbols/frame_maker.h"

/* Zero-initialised, it may be deinitialised. */
struct snapshot_frames {
    struct frame_namer namer;
    struct resolver resolver;
    struct frame_maker maker;
    struct snapshot_files files;
    struct interner methods;
    const char *bundle; /* the executable of a single-file program, or NULL */
    struct pin pin;
};

MUST_USE struct error *snapshot_frames_init(struct snapshot_frames *frames,
                                            const struct snapshot_input *input,
                                            struct frame_table *table);
void snapshot_frames_deinit(struct snapshot_frames *frames);
