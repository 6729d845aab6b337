#include "symbols/thread_work.h"

#include "base/match.h"
#include "clr/os_events.h"
#include "clr/providers.h"

enum {
    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREPARATION = 6,
};

void work_log_deinit(struct work_log *log)
{
    map_deinit(&log->threads);
    map_deinit(&log->collecting);
}

static uint64_t key_of(const struct event *event)
{
    return map_pair(event->process, (uint32_t)event->tid);
}

static struct error *on_name(void *context, const struct event *event, const struct value *fields)
{
    struct work_log *log = context;
    const char *name = value_as_text(&fields[0]);

    return map_put(&log->threads, key_of(event),
                   glob_match(".NET*GC", name)        ? WORK_GC
                   : glob_match(".NET Tiered*", name) ? WORK_JIT
                                                      : WORK_OTHER);
}

static struct error *on_suspension(void *context, const struct event *event,
                                   const struct value *fields)
{
    struct work_log *log = context;

    return map_put(&log->collecting, event->process,
                   fields[0].uint == SUSPEND_FOR_GC ||
                       fields[0].uint == SUSPEND_FOR_GC_PREPARATION);
}

struct error *work_log_subscribe(struct work_log *log, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OS_PROVIDER, "ThreadName", on_name, {"Name"}},
        {CLR_RUNTIME, "GCSuspendEEBegin", on_suspension, {"Reason"}},
        {CLR_RUNTIME, "GCRestartEEEnd", on_suspension, {"Reason"}}, /* which it lacks */
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, log);
}

enum thread_work work_log_find(const struct work_log *log, const struct event *event)
{
    enum thread_work work = (enum thread_work)map_get(&log->threads, key_of(event), WORK_OTHER);

    return work == WORK_OTHER && map_get(&log->collecting, event->process, false) ? WORK_GC : work;
}
