/* How large a buffer a heap walk needs inside the target, and whether the target can afford it. */
#pragma once

#include "capture/process/memory.h"

struct walk_budget {
    const char *label;     /* of the process */
    uint64_t heap_bytes;   /* at most; 0 if unknown */
    uint64_t chosen_bytes; /* by the user; 0 to size it from the heap */
    struct memory_room room;
    bool can_block; /* the runtime waits for a full buffer, so any size loses nothing */
    bool is_forced;
};

/* An error if filling the buffer could take more than the room, unless forced. */
MUST_USE struct error *walk_buffer_size(const struct walk_budget *budget, uint64_t *bytes);
