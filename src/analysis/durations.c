#include "analysis/durations.h"

static int shortest_first(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

void durations_sort(duration_list *durations)
{
    vec_sort(durations, shortest_first);
}

int64_t durations_percentile(const duration_list *durations, size_t percent)
{
    size_t rank = (durations->count * percent + 99) / 100;

    return rank > 0 ? durations->items[rank - 1] : 0;
}
