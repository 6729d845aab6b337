#include "cli/options/options.h"
#include "watch/rules/config.h"

#define SETTING(name) offsetof(struct incident_settings, name)

static struct error *flag_optional_duration(const struct flag *flag, const char *text,
                                            void *setting)
{
    struct optional_duration *duration = setting;

    duration->is_given = true;
    return flag_duration(flag, text, &duration->value);
}

static struct error *flag_quota(const struct flag *flag, const char *text, void *bytes)
{
    TRY(flag_size(flag, text, bytes));
    return *(uint64_t *)bytes > 0 ? NULL : error_usage("it must be more than 0");
}

const struct flag incident_flags[] = {
    {"dir", 0, "DIR", flag_string, SETTING(directory),
     "keep incidents here (default: incidents); without any rule, they are made at a crash and "
     "near the memory limit"},
    {"when", 0, "CONDITION", flag_words, SETTING(conditions),
     "make an incident at 'SIGNAL > VALUE [for TIME]', 'exception GLOB', 'crash' or 'oom_kill'; "
     "the signals are rss, gc_heap, cpu, exceptions, gc_pause, pool_queue and "
     "memory_limit_percent; may be repeated"},
    {"then", 0, "ACTION,...", flag_words, SETTING(actions),
     "what to capture: trace (the default), heap, stacks, or dump, which holds all secrets; give "
     "it once, or once for each --when"},
    {"after", 0, "TIME", flag_optional_duration, SETTING(after),
     "how long to trace after a rule has fired (default 10s)"},
    {"cooldown", 0, "TIME", flag_optional_duration, SETTING(cooldown),
     "how long a rule waits before it fires again for a process (default 10m)"},
    {"quota", 0, "SIZE", flag_quota, SETTING(quota),
     "remove the oldest incidents when all take more than this (default 2GB)"},
    {"hook", 0, "PATH", flag_string, SETTING(hook),
     "run this program, without a shell, with each finished incident's folder as its argument"},
    {"config", 0, "FILE", flag_string, SETTING(file),
     "read rules and their limits from a YAML file, and again at each SIGHUP"},
    {0},
};
