#include "watch/profiles/kinds.h"

const struct metric *const sampling_metrics[SAMPLING_COUNT] = {
    [SAMPLING_CPU] = &cpu_metric,
    [SAMPLING_ALLOCATIONS] = &alloc_metric,
    [SAMPLING_EXCEPTIONS] = &exceptions_metric,
    [SAMPLING_LOCKS] = &contention_metric,
};

const struct profile_kind profile_kinds[] = {
    {"profile", SAMPLING_CPU},
    {"allocs", SAMPLING_ALLOCATIONS},
    {"heap", SAMPLING_ALLOCATIONS, .is_of_live_objects = true},
    {"exceptions", SAMPLING_EXCEPTIONS},
    {"mutex", SAMPLING_LOCKS},
    {0},
};

const struct profile_kind *profile_kind_find(const char *name)
{
    for (const struct profile_kind *kind = profile_kinds; kind->name; kind++) {
        if (strcmp(kind->name, name) == 0)
            return kind;
    }
    return NULL;
}
