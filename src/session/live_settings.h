/* What to trace of a live TARGET, and for how long. */
#pragma once

#include "base/words.h"
#include "capture/launch/launch.h"
#include "capture/record/plan.h"
#include "session/target.h"

/* What carries the events. */
enum live_route {
    VIA_EVENTPIPE,
    VIA_LTTNG,
    VIA_ETW
};

/* Zero-initialised, it has the defaults. */
struct live_settings {
    struct target_settings target;
    enum live_route route;
    struct words providers;
    struct words profiles;
    const char *keywords;
    const char *level;
    uint64_t buffer_bytes;
    enum {
        BUFFER_DROPS,
        BUFFER_BLOCKS
    } buffering;
    int64_t duration; /* 0 for no limit */
    enum launch_io child_io;
    bool follows;
    bool leaves_suspended;
    bool without_agent;
    bool is_unmasked;
};

/* Whether any of them is given that only makes sense with a TARGET. */
bool live_settings_are_given(const struct live_settings *settings);

/* Fills in a zeroed plan, but for the events that are picked by name. */
MUST_USE struct error *live_settings_plan(const struct live_settings *settings,
                                          struct observer *observer, struct plan *plan);
