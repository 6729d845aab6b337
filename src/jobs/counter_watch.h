/* The session that brings a TARGET's counters, for the rows and for the screen of `top`. */
#pragma once

#include "analysis/counters/event_counters.h"
#include "analysis/counters/meter_choice.h"
#include "analysis/counters/meters.h"
#include "base/pin.h"
#include "capture/record/counter_providers.h"
#include "session/live.h"

struct watch_settings {
    struct live_settings live;
    struct words counters;
    int64_t interval;
    uint64_t max_histograms;
    uint64_t max_time_series;
    bool only_lists; /* for counter_watch_list(); it then selects all by default */
};

/* Zero-initialised, it may be deinitialised. */
struct counter_watch {
    struct live *live;
    struct counters counters;
    struct ipc_client *client;
    int64_t heard_at; /* when a value last came, or else the session started */

    const struct watch_settings *settings;
    struct plan plan; /* of the next session */
    struct catalog catalog;
    struct dispatcher dispatcher;
    struct event_counters event_counters;
    struct meters meters;
    struct meter_client meter_client;
    struct meter_choice meter_choice;
    unsigned further_sessions; /* for Meters that a glob has matched since the start */
    int64_t further_session_due;
    int64_t silence_due;
    struct pin pin;
};

/* Finds or launches the process. A screen needs the vitals too, and hides a command's output. */
MUST_USE struct error *counter_watch_init(struct counter_watch *watch,
                                          const struct watch_settings *settings, bool has_screen,
                                          struct caller *caller);
void counter_watch_deinit(struct counter_watch *watch);

/* Starts the session; or another after counter_watch_drain(), within the same duration. */
MUST_USE struct error *counter_watch_start(struct counter_watch *watch);

/* Takes in the events that the last wait has brought. */
MUST_USE struct error *counter_watch_read(struct counter_watch *watch);

/* Stops the session, and reads it to its end. */
MUST_USE struct error *counter_watch_drain(struct counter_watch *watch);

/*
 * In place of all the others: writes the table of what the process offers. It watches a command to
 * its end, and a running process for the duration or else for two intervals.
 */
MUST_USE struct error *counter_watch_list(struct counter_watch *watch, struct table *table);

/* After the session has ended: says what was silent or lost, and ends a command. */
void counter_watch_finish(struct counter_watch *watch);
