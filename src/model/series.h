/* What the dashboard shows. A series is the recent values of one counter with one set of tags. */
#pragma once

#include "base/units.h"

enum series_kind {
    SERIES_GAUGE,
    SERIES_COUNTER, /* its history holds the increase per second */
    SERIES_UP_DOWN,
    SERIES_HISTOGRAM, /* one percentile of it */
    SERIES_SILENT,    /* stands in for what was asked for and has not come */
};

enum series_measure {
    MEASURE_NUMBER,
    MEASURE_BYTES,
    MEASURE_SECONDS,
    MEASURE_PERCENT,
};

enum {
    SERIES_HISTORY = 128
};

/* Its texts are borrowed, untrusted, and never NULL. */
struct series {
    const char *provider;
    const char *name;
    const char *tags;      /* "key=value,key=value" */
    const char *statistic; /* of a histogram: "p95" or "count" */
    const char *unit;      /* as the process gives it */
    enum series_kind kind;
    enum series_measure measure; /* of the history */
    uint64_t count;              /* of all values so far */
    double history[SERIES_HISTORY];
    bool is_nan; /* its latest value was given as that, and so is no gap */
};

/* NAN stands for an interval without a value. */
static inline void series_push(struct series *series, double value)
{
    series->history[series->count++ % SERIES_HISTORY] = value;
    series->is_nan = false;
}

/* The latest value has the age 0. One that is not known is NAN. */
double series_value(const struct series *series, size_t age);

/* The latest value as people read it: 12.5 MB/s. It has no text of the process's. */
struct human series_reading(const struct series *series);

/* One of the few series that tell how a process is doing. */
struct vital {
    const char *label;
    const struct series *series; /* NULL if the runtime has not given it */
    const char *excuse;          /* why not; may be NULL */
};

/* What a type takes of all that is allocated. */
struct allocator {
    const char *type;
    uint64_t bytes;
};
