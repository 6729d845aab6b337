#include "capture/record/counter_providers.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "clr/providers.h"
#include "clr/runtimes.h"

#define FRAMEWORK_METERS                                                                           \
    "Microsoft.AspNetCore.Hosting,Microsoft.AspNetCore.Server.Kestrel,"                            \
    "Microsoft.AspNetCore.Http.Connections,Microsoft.AspNetCore.Routing,"                          \
    "Microsoft.AspNetCore.Diagnostics,Microsoft.AspNetCore.RateLimiting,System.Net.Http,"          \
    "System.Net.NameResolution"

const char *const known_counter_sources[] = {
    RUNTIME_COUNTERS,
    "System.Net.Http",
    "System.Net.NameResolution",
    "System.Net.Security",
    "System.Net.Sockets",
    "Microsoft.AspNetCore.Hosting",
    "Microsoft.AspNetCore.Http.Connections",
    "Microsoft-AspNetCore-Server-Kestrel",
    "Microsoft.EntityFrameworkCore",
    "Microsoft.Data.SqlClient.EventSource",
    "Grpc.AspNetCore.Server",
    "Grpc.Net.Client",
    "Npgsql",
    NULL,
};

/* The process parses it in its own culture, where a point may separate thousands. */
static struct human seconds_text(int64_t interval)
{
    struct human human;

    if (interval % SECOND == 0)
        snprintf(human.text, sizeof(human.text), "%" PRId64, interval / SECOND);
    else
        snprintf(human.text, sizeof(human.text), "%" PRId64 "e-3", interval / MILLISECOND);
    return human;
}

struct meter_client meter_client_create(void)
{
    struct meter_client client;

    snprintf(client.id, sizeof(client.id), "clrlens-%d-%" PRIx64, getpid(), (uint64_t)clock_utc());
    return client;
}

static struct error *add(struct provider_list *providers, const char *name, uint64_t keywords,
                         const char *arguments)
{
    TRY_ALLOC(arguments);
    if (provider_list_find(providers, name))
        return NULL;
    return provider_list_add(
        providers, (struct eventpipe_provider){name, keywords, LEVEL_INFORMATIONAL, arguments});
}

struct error *providers_add_meters(struct provider_list *providers,
                                   const struct meter_request *request)
{
    return add(
        providers, METERS_PROVIDER, request->keywords,
        arena_printf(&providers->texts,
                     "SessionId=%s;ClientId=%s;Metrics=%s;RefreshInterval=%s;MaxHistograms=%" PRIu64
                     ";MaxTimeSeries=%" PRIu64,
                     request->session_id, request->client_id, request->names,
                     seconds_text(request->interval).text, request->max_histograms,
                     request->max_time_series));
}

struct error *providers_add_event_counters(struct provider_list *providers, const char *name,
                                           int64_t interval)
{
    return add(
        providers, name, 0,
        arena_printf(&providers->texts, "EventCounterIntervalSec=%s", seconds_text(interval).text));
}

/* Where the runtime has a Meter, EventCounters are left out: with both, it can deadlock. */
struct error *providers_add_usual_counters(struct provider_list *providers, unsigned runtime_major)
{
    struct meter_client client = meter_client_create();
    const struct meter_request request = {
        .session_id = SHARED_METERS,
        .client_id = client.id,
        .names = runtime_has(runtime_major, RUNTIME_TAKES_METER_PREFIXES) ? "*" : FRAMEWORK_METERS,
        .keywords = METER_VALUES,
        .interval = USUAL_COUNTER_INTERVAL,
        .max_histograms = USUAL_MAX_HISTOGRAMS,
        .max_time_series = USUAL_MAX_TIME_SERIES,
    };

    if (!runtime_has(runtime_major, RUNTIME_HAS_OWN_METER))
        TRY(providers_add_event_counters(providers, RUNTIME_COUNTERS, request.interval));
    return runtime_has(runtime_major, RUNTIME_SHARES_METERS)
               ? providers_add_meters(providers, &request)
               : NULL;
}
