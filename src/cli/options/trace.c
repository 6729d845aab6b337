/* The flags of every command that reads traces. */
#include "cli/options/options.h"
#include "jobs/trace_input.h"

const struct flag file_flags[] = {
    {"offset", 0, "FILE=TIME", flag_words, offsetof(struct file_settings, offsets),
     "move the events of one of several files by this much, such as b.nettrace=-1.5s"},
    {"manifest", 0, "FILE", flag_words, offsetof(struct file_settings, manifests),
     "decode ETW's events with this manifest; may be repeated"},
    {0},
};

static struct error *flag_time_limit(const struct flag *flag, const char *text, void *setting)
{
    struct time_limit *limit = setting;

    limit->is_given = true;
    return flag_duration(flag, text, &limit->time);
}

const struct flag trace_flags[] = {
    {"event", 0, "GLOB,...", flag_words, offsetof(struct trace_settings, events),
     "only events with these names, such as 'GC*'"},
    {"provider", 0, "GLOB,...", flag_words, offsetof(struct trace_settings, providers),
     "only events of these providers"},
    {"pid", 0, "PID,...", flag_words, offsetof(struct trace_settings, pids),
     "only events of these processes"},
    {"tid", 0, "TID,...", flag_words, offsetof(struct trace_settings, tids),
     "only events of these threads"},
    {"from", 0, "TIME", flag_time_limit, offsetof(struct trace_settings, from),
     "only events from this long after the trace's start, such as 1.5s or 200ms"},
    {"to", 0, "TIME", flag_time_limit, offsetof(struct trace_settings, to),
     "only events until this long after the trace's start"},
    {"where", 0, "EXPR", flag_words, offsetof(struct trace_settings, conditions),
     "only events whose fields match, such as 'ObjectSize > 1MB && TypeName ~ *Byte*'"},
    {.group = file_flags, .offset = offsetof(struct trace_settings, files)},
    {.group = symbol_flags, .offset = offsetof(struct trace_settings, symbols)},
    {0},
};
