#include "cli/live_flags.h"

#define DEFAULT_BUFFER (256 * MB)

static struct error *flag_buffer(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_size_mb(flag, text, setting));
    return *(uint64_t *)setting > 0 ? NULL : error_usage("it must be more than 0");
}

static struct error *flag_child_io(const struct flag *flag, const char *text, void *setting)
{
    bool is_shown;

    TRY(flag_switch(flag, text, &is_shown));
    *(enum launch_io *)setting = is_shown ? LAUNCH_IO_SHARED : LAUNCH_IO_HIDDEN;
    return NULL;
}

static struct error *flag_opposite(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_switch(flag, text, setting));
    *(bool *)setting ^= true;
    return NULL;
}

#define SETTING(name) offsetof(struct live_settings, name)

const struct flag live_flags[] = {
    {.group = target_flags, .offset = SETTING(target)},
    {"providers", 0, "LIST", flag_words, SETTING(providers),
     "providers to enable, each NAME[:KEYWORDS[:LEVEL[:KEY=VALUE;...]]]; a bare name gives all "
     "its events"},
    {"profile", 0, "NAME,...", flag_words, SETTING(profiles),
     "dotnet-common, dotnet-sampled-thread-time, cpu-sampling, gc-verbose, gc-collect, alloc or "
     "database"},
    {"clrevents", 0, "KEYWORD+...", flag_string, SETTING(keywords),
     "the runtime's events by keyword, such as gc+exception"},
    {"clreventlevel", 0, "LEVEL", flag_string, SETTING(level),
     "the level for --clrevents (default informational)"},
    {"duration", 0, "TIME", flag_duration, SETTING(duration), "stop after this long"},
    {"buffersize", 0, "MB", flag_buffer, SETTING(buffer_bytes),
     "the most that the process may hold of events not yet sent (default 256)"},
    {"buffering-mode", 0, "drop|block", flag_choice, SETTING(buffering),
     "what it does when that is full; block takes .NET 11, and slows the process",
     (const char *const[]){"drop", "block", NULL}},
    {"follow", 0, NULL, flag_switch, SETTING(follows),
     "trace every .NET process that the command starts, or that comes to the port"},
    {"show-child-io", 0, NULL, flag_child_io, SETTING(child_io),
     "let the command have the terminal, Ctrl-C included; =false hides its streams"},
    {"resume-runtime", 0, NULL, flag_opposite, SETTING(leaves_suspended),
     "=false leaves a runtime that waits at its start for another tool to resume"},
    {0},
};

bool live_flags_are_given(const struct live_settings *settings)
{
    return settings->providers.count > 0 || settings->profiles.count > 0 || settings->keywords ||
           settings->level || settings->buffer_bytes || settings->duration || settings->follows;
}

struct error *live_flags_plan(const struct live_settings *settings, struct plan *plan)
{
    plan->buffer_bytes = settings->buffer_bytes ?: DEFAULT_BUFFER;
    plan->blocking = settings->buffering == BUFFER_BLOCKS;
    for (size_t i = 0; i < settings->providers.count; i++)
        TRY(error_context(provider_list_parse(&plan->providers, settings->providers.items[i]),
                          "--providers"));
    for (size_t i = 0; i < settings->profiles.count; i++)
        TRY(plan_add_profiles(plan, settings->profiles.items[i]));
    if (settings->keywords)
        return plan_add_keywords(plan, settings->keywords, settings->level);
    if (settings->level) {
        enum clr_level unused;
        TRY(clr_parse_level(settings->level, &unused));
        notify(plan->observer, NOTICE_WARNING, "--clreventlevel does nothing without --clrevents");
    }
    return NULL;
}
