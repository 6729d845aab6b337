/* What the process of a snapshot was doing. */
#pragma once

#include "model/process_state.h"
#include "snapshot/snapshot.h"

/* A place in a method. Its texts are borrowed for the call. */
struct method_place {
    const char *name;   /* as clr/names.h gives it */
    const char *module; /* a path, or only a name; "" if it is unknown */
    const char *pdb_path;
    uint8_t pdb_id[16]; /* if it has a `pdb_path` */
    uint32_t token;
    bool returns_bool;
    enum {
        ANYWHERE,
        AT_IL_OFFSET,
        AT_AWAIT
    } how;
    uint32_t where; /* the offset, or the state of the async method */
};

/* Whoever has symbols embeds it. The frame is one of the state's table. */
struct frame_namer {
    struct error *(*name)(struct frame_namer *namer, const struct method_place *place,
                          uint32_t *frame);
};

enum state_extent {
    THREADS_ONLY,
    WITH_ASYNC, /* which goes through the whole heap */
};

/* Fills an empty state, which the caller deinitialises even if this fails. */
MUST_USE struct error *snapshot_read_state(struct snapshot *snapshot, struct frame_namer *namer,
                                           enum state_extent extent, struct process_state *state);
