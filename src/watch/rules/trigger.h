/* Decides when a rule fires for one process. */
#pragma once

#include "capture/process/exit_watch.h"
#include "watch/rules/rule.h"

/* Zero-initialised, it has never fired. */
struct trigger {
    int64_t passed_at; /* since when the threshold has been passed, on the signals' clock; or 0 */
    int64_t fired_utc; /* a date, since a cool-down outlasts the daemon; or 0 */
};

/* Takes new readings, and says whether the threshold has now been passed for long enough. */
bool trigger_measure(struct trigger *trigger, const struct condition *condition,
                     const struct signals *signals);

bool trigger_is_cooling(const struct trigger *trigger, const struct rule *rule, int64_t now_utc);

/* What is known of a process's end. */
struct death_clues {
    char unhandled[256]; /* the type of the exception, or "" */
    bool is_trace_cut;
};

/* A request to end, and any exit code, are no crash. */
bool death_meets(const struct condition *condition, const struct process_end *end,
                 const struct death_clues *clues);
