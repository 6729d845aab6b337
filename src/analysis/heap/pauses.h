/* When each process was paused and when events were lost, to be asked about a walk afterwards. */
#pragma once

#include "base/units.h"
#include "model/dispatch.h"

/* Zero-initialised, it is empty. */
struct pause_log {
    VEC(struct moment) moments; /* in no order */
};

void pause_log_deinit(struct pause_log *pauses);

MUST_USE struct error *pause_log_subscribe(struct pause_log *pauses, struct dispatcher *dispatcher);

/* The pause that encloses the period, as far as its ends are known. */
struct period pause_log_find(const struct pause_log *pauses, uint32_t process,
                             struct period period);

/* How many events were found to be lost during the period. */
uint64_t pause_log_losses(const struct pause_log *pauses, struct period period);
