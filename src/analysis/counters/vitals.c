#include "analysis/counters/vitals.h"

enum {
    GENERATION_VITALS = 5 /* they come last */
};

static const struct series *runtime_series(const struct counters *counters, const char *name)
{
    vec_for_each (each, &counters->all) {
        const struct series *series = &(*each)->series;
        if (!(*each)->is_from_meter && strcmp(series->name, name) == 0 &&
            strcmp(series->provider, RUNTIME_COUNTERS) == 0)
            return series;
    }
    return NULL;
}

/* The sizes are those that the last collection left, and all 0 before the first. */
static void excuse_generations(struct vital *generations)
{
    for (size_t i = 0; i < GENERATION_VITALS; i++) {
        if (generations[i].series && series_value(generations[i].series, 0) != 0)
            return;
    }
    for (size_t i = 0; i < GENERATION_VITALS; i++) {
        if (TAKE(generations[i].series))
            generations[i].excuse = "no GC yet";
    }
}

void counters_vitals(const struct counters *counters, struct vital vitals[VITAL_COUNT])
{
    static const struct {
        const char *label;
        const char *name;
        const char *older_name;
    } sources[VITAL_COUNT] = {
        {"CPU", "cpu-usage"},
        {"Working set", "working-set"},
        {"Allocation", "alloc-rate"},
        {"Exceptions", "exception-count"},
        {"Lock waits", "monitor-lock-contention-count"},
        {"Pool threads", "threadpool-thread-count"},
        {"Pool queue", "threadpool-queue-length"},
        {"Pool work", "threadpool-completed-items-count"},
        {"GC pauses", "total-pause-time-by-gc", "time-in-gc"},
        {"Full GCs", "gen-2-gc-count"},
        {"GC heap", "gc-heap-size"},
        {"  Gen 0", "gen-0-size"},
        {"  Gen 1", "gen-1-size"},
        {"  Gen 2", "gen-2-size"},
        {"  Large", "loh-size"},
        {"  Pinned", "poh-size"},
    };

    for (size_t i = 0; i < VITAL_COUNT; i++) {
        vitals[i] = (struct vital){sources[i].label, runtime_series(counters, sources[i].name)};
        if (!vitals[i].series && sources[i].older_name)
            vitals[i].series = runtime_series(counters, sources[i].older_name);
    }
    excuse_generations(vitals + VITAL_COUNT - GENERATION_VITALS);
}
