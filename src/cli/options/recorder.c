/* The flags of a recording: its file, its end, and the feeds besides EventPipe. */
#include "jobs/recorder.h"
#include "cli/options/options.h"

#define SMALLEST_RING (64 * KB)

enum {
    HIGHEST_FREQUENCY = 100000
};

#define STOP(name) offsetof(struct stop_settings, name)

static const struct flag stop_flags[] = {
    {"stop-when", 0, "EXPR", flag_string, STOP(expression),
     "stop at the first event that matches this --where expression"},
    {"stopping-event-provider-name", 0, "NAME", flag_string, STOP(provider),
     "stop at the first event of this provider"},
    {"stopping-event-event-name", 0, "NAME", flag_string, STOP(event),
     "stop only at that provider's event of this name"},
    {"stopping-event-payload-filter", 0, "FIELD:VALUE,...", flag_string, STOP(payload),
     "stop only where that event has these values"},
    {0},
};

static struct error *flag_ring(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_size(flag, text, setting));
    if (*(uint64_t *)setting < SMALLEST_RING)
        return error_hint(error_usage("%s is too small", human_bytes(*(uint64_t *)setting).text),
                          "Give at least 64KB, with its unit, as in 100MB.");
    return NULL;
}

#define RECORDER(name) offsetof(struct recorder_settings, name)

const struct flag recorder_flags[] = {
    {"output", 'o', "FILE", flag_string, RECORDER(output),
     "where to write; - is standard output (default PROGRAM_DATE_TIME.nettrace)"},
    {.group = live_flags, .offset = RECORDER(live)},
    {"ring", 0, "SIZE", flag_ring, RECORDER(ring_size),
     "keep only the latest events, in a file of about this size at most"},
    {.group = stop_flags, .offset = RECORDER(stop)},
    {0},
};

static struct error *flag_frequency(const struct flag *flag, const char *text, void *setting)
{
    TRY(flag_number(flag, text, setting));
    if (*(uint64_t *)setting == 0 || *(uint64_t *)setting > HIGHEST_FREQUENCY)
        return error_usage("it must be from 1 to %d", HIGHEST_FREQUENCY);
    return NULL;
}

#define KERNEL(name) offsetof(struct kernel_settings, name)

const struct flag kernel_flags[] = {
    {"cpu", 0, NULL, flag_switch, KERNEL(cpu),
     "have the kernel sample running threads, with managed, native and kernel frames"},
    {"frequency", 0, "HZ", flag_frequency, KERNEL(frequency),
     "samples for each second of CPU time, with --cpu (default 99)"},
    {"os", 0, NULL, flag_switch, KERNEL(os),
     "record processes, context switches and file opens, of the target and its children"},
    {0},
};

#define LTTNG(name) offsetof(struct lttng_settings, name)

const struct flag lttng_flags[] = {
    {"native", 0, NULL, flag_switch, LTTNG(native),
     "with --via lttng, as root: add native frames to the stacks of events"},
    {"keep-ctf", 0, "DIR", flag_string, LTTNG(kept_directory),
     "with --via lttng: also keep LTTng's own trace in this new directory"},
    {"force", 0, NULL, flag_switch, LTTNG(is_forced),
     "with --via lttng: have it carry ExceptionThrown, though that can crash the process"},
    {0},
};
