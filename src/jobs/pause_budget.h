/* For how long captures may still pause a process. Both functions take NULL as no limit. */
#pragma once

#include "base/error.h"
#include "base/units.h"

struct pause_budget {
    int64_t left; /* negative after a pause that was longer than its estimate */
};

static inline MUST_USE struct error *pause_budget_check(const struct pause_budget *budget,
                                                        const char *work, int64_t estimate)
{
    if (!budget || (budget->left > 0 && estimate <= budget->left))
        return NULL;
    return error_refused("%s may pause the process for %s, and the budget for pauses has %s left",
                         work, human_duration(estimate).text,
                         budget->left > 0 ? human_duration(budget->left).text : "nothing");
}

static inline void pause_budget_spend(struct pause_budget *budget, int64_t pause)
{
    if (budget)
        budget->left -= pause;
}
