/* What a trace tells of itself, beyond its header: how much it holds, and of which program. */
#pragma once

#include "model/dispatch.h"

/* Zero-initialised, it has seen nothing. The texts are of the first process that told them. */
struct overview {
    uint64_t events;
    int64_t last_time;
    const char *command; /* these four may be NULL */
    const char *system;
    const char *architecture;
    const char *runtime; /* its version */
    struct arena arena;
};

void overview_deinit(struct overview *overview);

MUST_USE struct error *overview_subscribe(struct overview *overview, struct dispatcher *dispatcher);
