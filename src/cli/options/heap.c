/* The flags of every command that takes the heap of a live process. */
#include "cli/heap_operand.h"
#include "cli/options/options.h"

static const char *const routes[] = {
    [ROUTE_AUTO] = "auto",         [ROUTE_AGENT] = "agent", [ROUTE_EVENTPIPE] = "eventpipe",
    [ROUTE_SNAPSHOT] = "snapshot", [ROUTE_ETW] = "etw",     NULL,
};

static struct error *flag_buffer_size(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_size_mb(flag, text, setting));
    return *(uint64_t *)setting >= MB ? NULL : error_usage("it must be at least 1 MB");
}

#define SETTING(name) offsetof(struct heap_settings, capture.name)

const struct flag heap_flags[] = {
    {.group = target_flags, .offset = SETTING(live.target)},
    {"duration", 0, "TIME", flag_positive_duration, SETTING(live.duration),
     "dump a command after '--' once it has run this long (default: at its exit or at Ctrl-C), and "
     "then end it"},
    {"via", 0, "ROUTE", flag_choice, SETTING(route),
     "auto (the default) takes the first of these that works: snapshot pauses the process only to "
     "fork it; agent walks the heap without buffering it; eventpipe loads no code into the "
     "process; etw, on Windows, needs no diagnostics pipe",
     routes},
    {"buffersize", 0, "MB", flag_buffer_size, SETTING(walk.buffer_bytes),
     "the size of EventPipe's buffer in the process (default: enough for its heap), or of ETW's "
     "outside it (default 1024)"},
    {"force", 0, NULL, flag_switch, SETTING(walk.is_forced),
     "go ahead even if the walk may not fit in the process's memory, or may crash it"},
    {.group = assembly_flags, .offset = SETTING(symbols)},
    {"verbose", 'v', NULL, flag_switch, offsetof(struct heap_settings, is_verbose),
     "show each step"},
    {0},
};
