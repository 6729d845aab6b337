/* The event that a trace has last given. Its fields and its stack are worked out on request. */
#pragma once

#include <clrlens/trace.h>

#include "api/frames.h"
#include "jobs/trace_input.h"
#include "model/payload.h"

struct shown_event {
    struct clrlens_event public;
    struct trace_input *input;
    const struct event *event;
    struct payload_decoder decoder;
    struct value fields; /* null until they are asked for */
    VEC(const struct clrlens_frame *) stack;
    struct shown_frames frames;
    struct arena arena; /* for those */
};

void shown_event_init(struct shown_event *shown, struct trace_input *input);
void shown_event_deinit(struct shown_event *shown);

const struct clrlens_event *show_event(struct shown_event *shown, const struct event *event);
