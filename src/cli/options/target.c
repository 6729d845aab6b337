/* The flags that name a running process. */
#include "session/target.h"
#include "base/units.h"
#include "cli/options/options.h"

struct error *flag_pid(const struct flag *flag, const char *text, void *setting)
{
    struct pid_list *pids = setting;
    pid_t pid;

    (void)flag;
    TRY(error_hint(parse_pid(text, &pid), "'clrlens ps' lists them. For a name, use -n."));
    for (size_t i = 0; i < pids->count; i++) {
        if (pids->items[i] == pid)
            return NULL;
    }
    if (pids->count == MAX_TARGETS)
        return error_usage("more than %d processes", MAX_TARGETS);
    pids->items[pids->count++] = pid;
    return NULL;
}

#define SETTING(name) offsetof(struct target_settings, name)

const struct flag target_flags[] = {
    {"process-id", 'p', "PID", flag_pid, SETTING(pids),
     "the pid that 'clrlens ps' shows; 'record' and 'events' take several; with a trace as the "
     "HEAP, it picks that process's heap walk",
     .offer = OFFER_PIDS},
    {"pid", 0, "PID", flag_pid, SETTING(pids)},
    {"name", 'n', "NAME", flag_string, SETTING(name),
     "the name that 'clrlens ps' shows, such as Shop for 'dotnet Shop.dll'", .offer = OFFER_NAMES},
    {"diagnostic-port", 0, "PATH", flag_string, SETTING(port),
     "PATH,connect is a runtime's socket; PATH,listen waits for a runtime that was started with "
     "DOTNET_DiagnosticPorts=PATH"},
    {"dport", 0, "PATH", flag_string, SETTING(port)},
    {"timeout", 't', "TIME", flag_positive_duration, SETTING(timeout),
     "give up on a process that neither answers nor works for this long (default 30s)"},
    {0},
};
