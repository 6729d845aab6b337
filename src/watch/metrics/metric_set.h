/* The series of one target. Its counters go on across sessions, and only ever grow. */
#pragma once

#include "watch/exposition.h"

/* One value of one series. Values of the same round add up, as those of two like instruments do. */
struct metric_value {
    struct metric_family family;
    const char *suffix; /* of a part of a summary, which counts up; or NULL */
    const char *labels;
    int64_t round;
    int64_t interval;
    double value; /* of a counter, the increase in the interval, or NAN if that is not known */
    double total; /* of a counter, since any time that stays the same; or else NAN */
};

/* Set `max_series`, and leave the rest zero. */
struct metric_set {
    size_t max_series;
    uint64_t dropped_values;          /* for which there was no room */
    VEC(struct stored_series) series; /* by the id of their key */
    struct interner keys;
    struct interner texts;
    struct buffer key;
};

/* Leaves it empty, and of further use. */
void metric_set_deinit(struct metric_set *set);

MUST_USE struct error *metric_set_add(struct metric_set *set, const struct metric_value *value);

/* Over all series of a family. Each is NAN if there is none. */
struct metric_sum {
    double value;
    double rate; /* of a counter, in a second of its last round */
};

struct metric_sum metric_set_sum(const struct metric_set *set, const char *name);

/* A gauge that is older than `max_age` is left out, and so is a quantile after a minute. */
void metric_set_expose(const struct metric_set *set, const char *target_labels, int64_t max_age,
                       struct exposition *exposition);
