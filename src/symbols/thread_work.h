/* What the runtime's threads were doing, which tells whose its unnamed native code is. */
#pragma once

#include "base/map.h"
#include "model/dispatch.h"

enum thread_work {
    WORK_OTHER,
    WORK_GC,
    WORK_JIT,
};

/* Zero-initialised, it knows of none. */
struct work_log {
    struct map threads;    /* the work of those that the runtime keeps for one */
    struct map collecting; /* the processes that are suspended for a GC */
};

void work_log_deinit(struct work_log *log);

MUST_USE struct error *work_log_subscribe(struct work_log *log, struct dispatcher *dispatcher);

/* For the event that is being dispatched. */
enum thread_work work_log_find(const struct work_log *log, const struct event *event);
