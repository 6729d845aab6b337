#include "watch/rules/trigger.h"

#include <math.h>
#include <signal.h>

#include "base/units.h"

/* A runtime in trouble may fall silent, so a missing reading does not start the time anew. */
bool trigger_measure(struct trigger *trigger, const struct condition *condition,
                     const struct signals *signals)
{
    double value = signals->values[condition->signal];

    if (isnan(value))
        return false;
    if (!condition_is_passed_by(condition, value)) {
        trigger->passed_at = 0;
        return false;
    }
    trigger->passed_at = trigger->passed_at ?: signals->time;
    return elapsed(trigger->passed_at, signals->time) >= condition->duration;
}

bool trigger_is_cooling(const struct trigger *trigger, const struct rule *rule, int64_t now_utc)
{
    return trigger->fired_utc && elapsed(trigger->fired_utc, now_utc) < rule->cooldown;
}

static bool is_request_to_end(int signal)
{
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
}

bool death_meets(const struct condition *condition, const struct process_end *end,
                 const struct death_clues *clues)
{
    if (!condition_is_death(condition))
        return false;
    if (end->is_oom_kill || condition->kind == CONDITION_OOM_KILL)
        return end->is_oom_kill;
    if (*clues->unhandled)
        return true;
    return end->is_known ? end->signal && !is_request_to_end(end->signal) : clues->is_trace_cut;
}
