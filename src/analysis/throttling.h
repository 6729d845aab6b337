/* Whether a process is held back by its quota, by its neighbours, or by a lack of memory or disk.
 */
#pragma once

#include "analysis/checks.h"
#include "model/supply.h"

/* What happened between two readings. Its `time` is the interval. */
struct supply supply_between(const struct supply *earlier, const struct supply *later);

/* For such an interval: the cores that it used, and those that it would have, given the chance. */
double cores_used(const struct supply *interval);
double cores_wanted(const struct supply *interval);

MUST_USE struct error *judge_throttling(const struct supply *interval, struct findings *findings,
                                        struct checks *checks);
