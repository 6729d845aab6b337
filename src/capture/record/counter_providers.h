/* How a runtime is asked for its EventCounters and its Meters. */
#pragma once

#include "base/units.h"
#include "capture/record/provider_list.h"

#define SHARED_METERS "SHARED"

/* Tools share a process's Meters only if these three agree, so they are dotnet-counters'. */
#define USUAL_COUNTER_INTERVAL SECOND
enum {
    USUAL_MAX_HISTOGRAMS = 10,
    USUAL_MAX_TIME_SERIES = 1000
};

enum meter_keyword {
    METER_MESSAGES = 0x1,
    METER_VALUES = 0x2,
    METER_INSTRUMENTS = 0x4, /* all that the process has or makes, whether asked for or not */
};

/* A runtime counts the clients of its Meters by their ids, so each session needs a new one. */
struct meter_client {
    char id[48];
};

struct meter_client meter_client_create(void);

struct meter_request {
    const char *session_id;
    const char *client_id;
    const char *names; /* each METER or METER\INSTRUMENT, separated by commas */
    uint64_t keywords;
    int64_t interval;
    uint64_t max_histograms;
    uint64_t max_time_series;
};

/* These three leave a provider alone that the list has already. */
MUST_USE struct error *providers_add_meters(struct provider_list *providers,
                                            const struct meter_request *request);
MUST_USE struct error *providers_add_event_counters(struct provider_list *providers,
                                                    const char *name, int64_t interval);

/* The runtime's own counters, and as many Meters as can be had without knowing their names. */
MUST_USE struct error *providers_add_usual_counters(struct provider_list *providers,
                                                    unsigned runtime_major);

/* The EventSources that a glob is tried on, since a process cannot list its own. It ends with NULL.
 */
extern const char *const known_counter_sources[];
