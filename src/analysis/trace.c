#include "analysis/trace.h"

#include <assert.h>

#include "base/wording.h"
#include "clr/providers.h"

static struct error *on_rundown_start(void *context, const struct event *event,
                                      const struct value *fields)
{
    (void)fields;
    ((struct trace *)context)->rundown.start = event->time;
    return NULL;
}

static struct error *on_rundown(void *context, const struct event *event,
                                const struct value *fields)
{
    (void)fields;
    ((struct trace *)context)->rundown.end = event->time;
    return NULL;
}

/* A ring opens with a rundown, at the time from which it holds events. */
static struct error *on_opening_rundown(void *context, const struct event *event,
                                        const struct value *fields)
{
    struct trace *trace = context;

    (void)fields;
    if (event->time == trace->earliest)
        trace->start = MAX(event->time, 0);
    return NULL;
}

struct error *trace_subscribe(struct trace *trace)
{
    assert(trace->events->subscribers.count == 0);
    static const struct subscription subscriptions[] = {
        {CLR_RUNDOWN, "ModuleDCStart", on_opening_rundown},
        {CLR_RUNDOWN, "DCEndInit", on_rundown_start},
        {CLR_RUNDOWN, "*", on_rundown},
        {0},
    };
    return dispatcher_subscribe(trace->events, subscriptions, trace);
}

/* Nothing else is recorded during a closing rundown, which can take seconds. */
int64_t trace_end(const struct trace *trace)
{
    bool ends_in_rundown = trace->rundown.start > 0 && trace->rundown.end == trace->latest;

    return ends_in_rundown ? trace->rundown.start : trace->latest;
}

int64_t trace_duration(const struct trace *trace)
{
    int64_t start = MAX(trace->asked.start, trace->start);
    int64_t end = MIN(trace->asked.end, trace_end(trace));

    return end > start ? end - start : 1;
}

struct error *trace_lacks(const struct trace *trace, const char *events, enum coverage coverage,
                          const char *recorded_with)
{
    struct error *error = error_new("found no %s", events);
    const char *loss = trace->info->is_cut ? " The trace is cut short, and a dying process loses "
                                             "its last events."
                                           : "";

    if (coverage == COVERAGE_ON)
        return error_hint(error, "The recording asked for them.%s", loss);
    return error_hint(error, reword("%s A recording with %s has them.%s"),
                      coverage == COVERAGE_OFF
                          ? "They were not recorded."
                          : "Either there were none, or they were not recorded.",
                      reword(recorded_with), loss);
}
