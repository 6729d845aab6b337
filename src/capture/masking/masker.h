/*
 * Takes secrets out of a runtime's events as they arrive, before a file or a screen can have them.
 *
 * Command lines, the messages of exceptions and the tags of Meters keep their size, so that a copy
 * of the runtime's blocks can be mended. The events of DiagnosticSource are written afresh. Its
 * rules belong to the whole process, and another tool may replace ours, so only the arguments that
 * are known to be harmless stay.
 */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "model/event.h"

/* Set the first three, and leave the rest zero. */
struct masker {
    bool rewrites_diagnostics;
    bool keeps_unknown_arguments; /* the user has given rules too */
    bool keeps_data;              /* the user has asked for it */
    VEC(uint8_t) roles;           /* by the type's index */
    struct buffer payload;
    struct buffer text;
    struct buffer masked;
};

void masker_deinit(struct masker *masker);

/* Whether a masker must see every event of the type. */
bool type_may_hold_secrets(const struct event_type *type);

/* It may give the event another payload, which is valid until the next call. */
MUST_USE struct error *masker_apply(struct masker *masker, struct event *event);
