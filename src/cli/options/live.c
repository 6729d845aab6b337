/* The flags of every command that traces a live TARGET. Most are those of dotnet-trace. */
#include "capture/record/profiles.h"
#include "cli/options/options.h"
#include "clr/keywords.h"
#include "session/live_settings.h"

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
     "dotnet-common, dotnet-sampled-thread-time, cpu-sampling, gc-verbose, gc-collect, alloc, "
     "requests, requests-light, database or counters",
     .lister = profile_name_at},
    {"clrevents", 0, "KEYWORD+...", flag_string, SETTING(keywords),
     "the runtime's events by keyword, such as gc+exception", .lister = clr_keyword_name_at},
    {"clreventlevel", 0, "LEVEL", flag_string, SETTING(level),
     "the level for --clrevents (default informational)", .lister = clr_level_name_at},
    {"unmasked", 0, NULL, flag_switch, SETTING(is_unmasked),
     "keep the literals of SQL, the ids in the paths of calls, and passwords in command lines and "
     "messages"},
    {"duration", 0, "TIME", flag_duration, SETTING(duration), "stop after this long"},
    {"buffersize", 0, "MB", flag_buffer, SETTING(buffer_bytes),
     "the size of the event buffer in the process (default 256)"},
    {"buffering-mode", 0, "drop|block", flag_choice, SETTING(buffering),
     "whether a full buffer drops events or makes the process wait; block needs .NET 11",
     (const char *const[]){"drop", "block", NULL}},
    {"follow", 0, NULL, flag_switch, SETTING(follows),
     "trace every .NET process that the command starts, or that connects to the port"},
    {"show-child-io", 0, NULL, flag_child_io, SETTING(child_io),
     "let the command have the terminal, Ctrl-C included; =false hides its streams"},
    {"resume-runtime", 0, NULL, flag_opposite, SETTING(leaves_suspended),
     "resume a runtime that waits at its start; =false leaves that to another tool"},
    {"agent", 0, NULL, flag_opposite, SETTING(without_agent),
     "load the agent, which keeps rundowns safe and records a fatal exception; =false loads no "
     "code into the process"},
    {0},
};
