#include <signal.h>

#include "cli/command.h"
#include "cli/console.h"
#include "watch/daemon.h"
#include "watch/incidents/incidents.h"
#include "watch/profiles/profiles.h"

enum {
    DEFAULT_MAX_HISTOGRAMS = 100
};

struct settings {
    struct daemon_settings daemon;
    struct incident_settings incidents;
    struct profile_settings profiles;
    bool is_verbose;
};

static volatile sig_atomic_t is_reload_due;

#define SETTING(name) offsetof(struct settings, name)

static const struct flag flags[] = {
    {"process-id", 'p', "PID", flag_pid, SETTING(daemon.selection.pids),
     "watch only this process; this and the next three options may be repeated",
     .offer = OFFER_PIDS},
    {"pid", 0, "PID", flag_pid, SETTING(daemon.selection.pids)},
    {"name", 'n', "GLOB", flag_words, SETTING(daemon.selection.names),
     "only processes of this name, as 'clrlens ps' gives it", .offer = OFFER_NAMES},
    {"user", 0, "USER", flag_words, SETTING(daemon.selection.users),
     "only processes of this user, by name or number"},
    {"cgroup", 0, "GLOB", flag_words, SETTING(daemon.selection.cgroups),
     "only processes in or beneath this cgroup, such as shop.service or 'kubepods*'"},
    {"listen", 0, "ADDRESS:PORT", flag_string, SETTING(daemon.http.address),
     "where to serve HTTP (default " DEFAULT_LISTEN_ADDRESS "); :PORT is every interface"},
    {"token-file", 0, "FILE", flag_string, SETTING(daemon.http.token_file),
     "require the bearer token that is in this file"},
    {"meters", 0, "LIST", flag_words, SETTING(daemon.metrics.meters),
     "also read these Meters, each NAME or NAME[INSTRUMENT,...], or globs"},
    {"refresh-interval", 0, "TIME", flag_interval, SETTING(daemon.metrics.interval),
     "how often each process gives its values (default 1s)"},
    {"maxHistograms", 0, "N", flag_series_limit, SETTING(daemon.metrics.max_histograms),
     "the maximum number of histograms in a process, one for each set of tags (default 100)"},
    {"maxTimeSeries", 0, "N", flag_series_limit, SETTING(daemon.metrics.max_series),
     "the maximum number of Meter series in a process (default 1000)"},
    {"profiles", 0, "LIST", flag_words, SETTING(profiles.always),
     "always sample these profiles, and not only on request: allocs, heap, exceptions, mutex"},
    {"no-other-profiles", 0, NULL, flag_switch, SETTING(profiles.refuses_on_request),
     "serve only the profiles in --profiles, which may then include cpu"},
    {.group = incident_flags, .offset = SETTING(incidents)},
    {"verbose", 'v', NULL, flag_switch, SETTING(is_verbose),
     "also log how each process is read, and why other methods were skipped"},
    {0},
};

static void on_hangup(int signal_number)
{
    (void)signal_number;
    is_reload_due = true;
}

static struct error *add_features(struct daemon *daemon, const struct settings *settings)
{
    struct feature *feature;

    TRY(profiles_create(&settings->profiles, &feature));
    daemon_add(daemon, feature);
    if (incident_settings_are_given(&settings->incidents))
        TRY(incidents_add_to(daemon, &settings->incidents));
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    struct settings *settings = invocation->settings;
    struct metric_settings *metrics = &settings->daemon.metrics;
    CLEANUP(daemon_cleanup) struct daemon *daemon = NULL;

    settings->daemon.http.address = settings->daemon.http.address ?: DEFAULT_LISTEN_ADDRESS;
    metrics->interval = metrics->interval ?: USUAL_COUNTER_INTERVAL;
    metrics->max_histograms = metrics->max_histograms ?: DEFAULT_MAX_HISTOGRAMS;
    metrics->max_series = metrics->max_series ?: USUAL_MAX_TIME_SERIES;
    metrics->starts_meters_at_once = settings->daemon.selection.pids.count > 0;
    console_set_verbose(settings->is_verbose);
    console_catch_interrupts();
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hangup, .sa_flags = SA_RESTART}, NULL);

    TRY(daemon_create(&settings->daemon, invocation->observer, &daemon));
    TRY(add_features(daemon, settings));
    TRY(daemon_start(daemon));
    console_escape_newlines();
    while (!observer_cancelled(invocation->observer)) {
        if (TAKE_AND_RESET(is_reload_due, false))
            daemon_reload(daemon);
        TRY(daemon_turn(daemon));
    }
    return daemon_finish(daemon);
}

const struct command watch_command = {
    .name = "watch",
    .operands = "",
    .summary = "Watch every .NET process of a machine: metrics, profiles and incidents",
    .examples = "clrlens watch\n"
                "clrlens watch -n 'Shop*' --meters 'MyCompany.*'\n"
                "clrlens watch --dir /var/lib/clrlens --when 'rss > 2GB' --then heap,trace\n"
                "clrlens watch --cgroup 'kubepods*' --listen :9753 --token-file /etc/clrlens/token",
    .details = "It runs until it is interrupted, and serves /metrics for Prometheus and "
               "/debug/pprof/PID/ for profilers. If you select processes in several ways, a "
               "process must match all of them. SIGHUP reloads the rules and the token.",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
