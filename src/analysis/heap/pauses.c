#include "analysis/heap/pauses.h"

#include "clr/providers.h"

enum moment_kind {
    MOMENT_SUSPEND,
    MOMENT_RESUME,
    MOMENT_LOSS
};

struct moment {
    enum moment_kind kind;
    uint32_t process;
    int64_t time;
    uint64_t lost_events;
};

void pause_log_deinit(struct pause_log *pauses)
{
    vec_deinit(&pauses->moments);
}

static struct error *note(struct pause_log *pauses, enum moment_kind kind,
                          const struct event *event, uint64_t lost_events)
{
    return vec_push(&pauses->moments,
                    (struct moment){kind, event->process, event->time, lost_events});
}

static struct error *on_suspend(void *context, const struct event *event,
                                const struct value *fields)
{
    (void)fields;
    return note(context, MOMENT_SUSPEND, event, 0);
}

static struct error *on_resume(void *context, const struct event *event, const struct value *fields)
{
    (void)fields;
    return note(context, MOMENT_RESUME, event, 0);
}

static struct error *on_loss(void *context, const struct event *event, const struct value *fields)
{
    return note(context, MOMENT_LOSS, event, fields[0].uint);
}

struct error *pause_log_subscribe(struct pause_log *pauses, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "GCSuspendEEBegin", on_suspend},
        {CLR_RUNTIME, "GCRestartEEEnd", on_resume},
        {OWN_PROVIDER, LOSS_EVENT, on_loss, {"Count"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, pauses);
}

struct period pause_log_find(const struct pause_log *pauses, uint32_t process, struct period period)
{
    const struct moment *before = NULL;
    const struct moment *after = NULL;

    vec_for_each (moment, &pauses->moments) {
        if (moment->kind == MOMENT_LOSS || moment->process != process)
            continue;
        if (moment->time <= period.start && (!before || moment->time > before->time))
            before = moment;
        if (moment->time >= period.end && (!after || moment->time < after->time))
            after = moment;
    }
    return (struct period){before && before->kind == MOMENT_SUSPEND ? before->time : period.start,
                           after && after->kind == MOMENT_RESUME ? after->time : period.end};
}

uint64_t pause_log_losses(const struct pause_log *pauses, struct period period)
{
    uint64_t count = 0;

    vec_for_each (moment, &pauses->moments) {
        if (moment->time >= period.start && moment->time <= period.end)
            count += moment->lost_events;
    }
    return count;
}
