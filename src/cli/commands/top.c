#include "cli/command.h"
#include "cli/console.h"
#include "cli/printer.h"
#include "cli/top/screen.h"

struct settings {
    struct watch_settings watch;
    struct print_settings print;
    bool has_format;
};

static struct error *flag_format(const struct flag *flag, const char *text, void *setting)
{
    CONTAINER_OF(setting, struct settings, print.format)->has_format = true;
    return flag_choice(flag, text, setting);
}

#define SETTING(name) offsetof(struct settings, name)

static const struct flag flags[] = {
    {.group = target_flags, .offset = SETTING(watch.live.target)},
    {"counters", 0, "LIST", flag_words, SETTING(watch.counters),
     "EventSources and Meters, each NAME or NAME[COUNTER,...], or globs (default System.Runtime)"},
    {"list", 0, NULL, flag_switch, SETTING(watch.only_lists),
     "list the counters that the process offers, in place of their values"},
    {"refresh-interval", 0, "TIME", flag_interval, SETTING(watch.interval),
     "how often the process gives its values (default 1s)"},
    {"duration", 0, "TIME", flag_duration, SETTING(watch.live.duration), "stop after this long"},
    {"format", 0, "FORMAT", flag_format, SETTING(print.format),
     "print a row for each value, as text, jsonl or csv; off a terminal, text is the default",
     (const char *const[]){"text", "jsonl", "csv", NULL}},
    {.group = gate_flags, .offset = SETTING(print.fail_if)},
    {"maxHistograms", 0, "N", flag_series_limit, SETTING(watch.max_histograms),
     "the maximum number of histograms in the process, one for each set of tags (default 10)"},
    {"maxTimeSeries", 0, "N", flag_series_limit, SETTING(watch.max_time_series),
     "the maximum number of Meter series in the process (default 1000)"},
    {0},
};

static struct error *print_rows(struct counter_watch *watch, const struct print_settings *settings)
{
    CLEANUP(printer_deinit) struct printer printer = {0};
    struct live *live = watch->live;

    TRY(printer_init(&printer, settings));
    TRY(counters_begin_table(&watch->counters, printer.table));
    TRY(counter_watch_start(watch));
    notify(watch->client->observer, NOTICE_INFO, "Watching %s. Ctrl-C stops.", live_label(live));
    while (!live_has_ended(live)) {
        TRY(console_check_reader());
        TRY(live_wait(live, NO_DEADLINE));
        TRY(counter_watch_read(watch));
        TRY(table_flush(printer.table));
    }
    return table_end(printer.table);
}

static struct error *print_list(struct counter_watch *watch, const struct print_settings *settings)
{
    CLEANUP(printer_deinit) struct printer printer = {0};

    TRY(printer_init(&printer, settings));
    return counter_watch_list(watch, printer.table);
}

static struct error *watch_target(struct counter_watch *watch, struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    bool has_screen = !settings->has_format && !settings->watch.only_lists &&
                      settings->print.fail_if.count == 0 && terminal_takes_escapes(STDOUT_FILENO);

    TRY(counter_watch_init(watch, &settings->watch, has_screen, &invocation->caller));
    if (settings->watch.only_lists)
        return print_list(watch, &settings->print);
    TRY(has_screen ? top_screen_run(watch) : print_rows(watch, &settings->print));
    counter_watch_finish(watch);
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    CLEANUP(counter_watch_deinit) struct counter_watch watch = {0};

    struct error *error = watch_target(&watch, invocation);
    return live_conclude(watch.live, error);
}

const struct command top_command = {
    .name = "top",
    .operands = "TARGET",
    .summary = "Watch a process's heap, GC, exceptions, thread pool, CPU and own counters",
    .examples = "clrlens top -p 1234\n"
                "clrlens top -p 1234 --list\n"
                "clrlens top -n Shop --counters 'Microsoft.AspNetCore.Hosting,MyCompany[orders]'\n"
                "clrlens top -p 1234 --refresh-interval 5 --duration 10m --format csv",
    .details = "On a terminal, 'a' shows the types that are being allocated, 'v' hides the vitals, "
               "the arrows scroll, and 'q' quits. Where a Meter and an EventSource have one name, "
               "the Meter is shown; EventCounters\\NAME picks the other.",
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.watch = {.interval = USUAL_COUNTER_INTERVAL,
                                                   .max_histograms = USUAL_MAX_HISTOGRAMS,
                                                   .max_time_series = USUAL_MAX_TIME_SERIES}},
    .run = run,
};
