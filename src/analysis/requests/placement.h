/* Where in the user's code a request's time goes, once frames have their names. */
#pragma once

#include "analysis/requests/endpoints.h"

struct placement {
    bool is_cause; /* every layer awaits the next, so only the user's own awaits are */
    enum request_state state;
    struct frame_stack stack; /* with lines; valid until the trace's frames are next asked for */
    size_t blamed;            /* in that, or else its depth */
};

/* `cause` is one of the `causes`. */
MUST_USE struct error *place_cause(struct trace *trace, const struct causes *causes,
                                   const struct stack_sum *cause, struct placement *placement);

enum {
    MAX_AWAIT_DEPTH = 64 /* a recursive method awaits itself */
};

/* The await that this one waits for, or NULL. */
const struct stack_sum *cause_inner(const struct causes *causes, const struct stack_sum *cause);

const char *request_state_name(enum request_state state);
