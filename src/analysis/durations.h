/* How long something took each time, and the percentiles of that. */
#pragma once

#include "base/vec.h"

typedef VEC(int64_t) duration_list;

void durations_sort(duration_list *durations);

/* Of a sorted list, by nearest rank, so it is a duration that happened. 0 if there is none. */
int64_t durations_percentile(const duration_list *durations, size_t percent);
