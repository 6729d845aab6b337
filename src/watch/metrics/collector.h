/*
 * Keeps one session of counters going in a target, as a state machine on the daemon's loop. When
 * the session fails, falls silent or no longer asks for enough, another takes its place.
 */
#pragma once

#include "analysis/counters/event_counters.h"
#include "analysis/counters/meter_choice.h"
#include "analysis/counters/meters.h"
#include "base/words.h"
#include "capture/masking/masker.h"
#include "capture/record/counter_providers.h"
#include "capture/record/session_reader.h"
#include "watch/metrics/runtime_metrics.h"

struct metric_settings {
    struct words meters; /* lists of them, beside the usual ones */
    int64_t interval;
    uint64_t max_series;        /* of one target's Meters, and again of its runtime */
    uint64_t max_histograms;    /* once a process has outgrown the usual limit */
    bool starts_meters_at_once; /* also in a process that may be about to exit */
};

/* Finds the mistakes in them. */
MUST_USE struct error *metric_settings_check(const struct metric_settings *settings);

/*
 * In the order in which they start, each when the one before has. A runtime deadlocks if its first
 * EventCounters fall due while it switches its Meters on.
 */
enum counter_mechanism {
    BY_METERS,
    BY_EVENT_COUNTERS,
    MECHANISM_COUNT
};

/* Each is an EventPipe session of its own, unless it has no providers. */
struct counter_stream {
    struct provider_list providers;
    struct session_reader reader;
    bool has_more; /* events than one turn may take */
};

/* All that goes with a session. */
struct counter_session {
    struct ipc_exchange greeting;
    struct counter_stream streams[MECHANISM_COUNT];
    enum counter_mechanism next_stream; /* to start */
    struct catalog catalog;
    struct masker masker;
    struct dispatcher dispatcher;
    struct counters counters;
    struct event_counters event_counters;
    struct meters meters;
    struct meter_client meter_client;
    struct meter_choice meter_choice;
    struct error *failure; /* to start; it is dealt with outside the exchange that met it */
    int64_t started_at;
    int64_t heard_at; /* from the runtime's own counters; 0 until then */
    uint64_t description_bytes;
    bool wants_more; /* Meters or histograms than it has asked for */
};

struct collector {
    enum {
        COLLECTOR_RESTING,
        COLLECTOR_STARTING,
        COLLECTOR_RUNNING
    } state;
    const struct metric_settings *settings;
    struct ipc_client *client;
    struct counter_session session;
    struct runtime_metrics runtime;
    struct metric_set meters;
    uint64_t sessions; /* that have started */
    uint64_t lost_events;

    int64_t start_at;
    unsigned failures; /* since the runtime was last heard */
    bool may_use_meters;
    uint64_t seen_threads;    /* how many the process had when that was last considered */
    bool uses_event_counters; /* for good, so that the counters need not begin anew */
    bool needs_histograms;
    struct buffer discovered; /* Meters that globs have matched */
    struct interner known_names;
};

/* It borrows both, and begins at the first collector_tend(). */
void collector_init(struct collector *collector, const struct metric_settings *settings,
                    struct ipc_client *client);
void collector_deinit(struct collector *collector);

/* After each turn of the loop. True if it has left events for the next. */
bool collector_read(struct collector *collector);

/* Whether the process has hung up on a session, as it does when it dies. */
bool collector_is_cut_off(const struct collector *collector);

/* How much the present session has brought, which bounds what its readers can hold. */
uint64_t collector_bytes_read(const struct collector *collector);

/* Ends the session for this reason, which it takes over. Another begins after a rest. */
void collector_fail(struct collector *collector, struct error *error);

/* Once a second. */
void collector_tend(struct collector *collector, const struct usage *usage);

/* Whether the runtime's counters are coming. */
bool collector_is_up(const struct collector *collector);

void collector_expose(const struct collector *collector, const char *target_labels,
                      struct exposition *exposition);
