/* /proc/PID/smaps: each mapping, with how much of it is resident. */
#pragma once

#include "base/buffer.h"
#include "snapshot/memory.h"

struct smaps_entry {
    struct memory_mapping mapping; /* its path may also be a name such as "[heap]" */
    uint64_t resident_bytes;
};

typedef VEC(struct smaps_entry) smaps_list;

/* It cuts up the text, in which the paths then lie. */
MUST_USE struct error *smaps_parse(struct buffer *text, smaps_list *entries);

/* PF_R, PF_W and PF_X from the likes of "rw-p". */
unsigned access_of_rights(const char *rights);
