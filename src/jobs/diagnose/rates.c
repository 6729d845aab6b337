#include "jobs/diagnose/rates.h"

#include "analysis/counters/event_counters.h"
#include "jobs/trace_input.h"

struct sum {
    const char *name;
    double *rate;
    unsigned count;
    double value;
    int64_t time;
};

struct reader {
    struct counters counters;
    struct sum sums[3];
};

static void reader_deinit(struct reader *reader)
{
    counters_deinit(&reader->counters);
}

/* The first interval has the work of starting the session in it. */
static struct error *take_reading(struct counters *counters, const struct reading *reading)
{
    struct reader *reader = CONTAINER_OF(counters, struct reader, counters);

    for (struct sum *sum = reader->sums; sum < reader->sums + ARRAY_SIZE(reader->sums); sum++) {
        if (strcmp(reading->name, sum->name) != 0 || !(reading->value >= 0) || sum->count++ == 0)
            continue;
        sum->value += reading->value;
        sum->time += MIN(MAX(reading->interval, 1), HOUR);
        *sum->rate = sum->value * SECOND / (double)sum->time;
    }
    return NULL;
}

struct error *rates_read(const char *path, struct rates *rates)
{
    CLEANUP(reader_deinit)
    struct reader reader = {{.sink = take_reading},
                            {{"alloc-rate", &rates->allocated_bytes},
                             {"exception-count", &rates->exceptions},
                             {"monitor-lock-contention-count", &rates->lock_waits}}};
    struct event_counters source = {&reader.counters, SECOND};
    CLEANUP(trace_input_deinit) struct trace_input input = {0};
    static const struct trace_settings everything;

    TRY(trace_input_init(&input, &everything, TRACE_UNORDERED, NULL));
    TRY(trace_input_open(&input, &(struct words){{path}, 1}));
    TRY(event_counters_subscribe(&source, &input.picked));
    TRY(trace_input_read(&input));
    rates->are_known = reader.sums->time > 0;
    return NULL;
}
