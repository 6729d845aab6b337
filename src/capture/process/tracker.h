/* Follows the executable mappings of a running process, and keeps their files at hand. */
#pragma once

#include "capture/process/mappings.h"

struct tracker {
    struct process process;
    uint32_t number; /* in the catalog */
    int root;        /* still of use when the process has ended */
    int missing_file;
    struct mapping_list latest;
    VEC(struct tracked_mapping) described;
    struct arena paths;
    int64_t scanned_at; /* in the trace's time */
    unsigned hasty_scans;
    uint64_t kernel_id; /* 0 until a stack has run through it */
};

void tracker_init(struct tracker *tracker, const struct process *process, uint32_t number);
void tracker_deinit(struct tracker *tracker);

/* Describes the mappings that are new, if the stack or the time suggests that there may be any. */
MUST_USE struct error *tracker_note_stack(struct tracker *tracker, struct native_emitter *emitter,
                                          struct stack stack);

/* Describes the last new mappings; if it `repeats`, also the earlier ones that are still there. */
MUST_USE struct error *tracker_finish(struct tracker *tracker, struct native_emitter *emitter,
                                      bool repeats);

/* As of the last look at the process. */
bool tracker_is_in_code_heap(const struct tracker *tracker, uint64_t address);

/* Opens the file that it has mapped under the path, or the one there now; see NOT_IN_CONTAINER. */
int tracker_open(const struct tracker *tracker, const char *path);
