/* A value of a counter from either mechanism, and its row in a table. */
#pragma once

#include "model/series.h"
#include "model/table.h"

/* As the process published it. Its texts are borrowed, and never NULL. */
struct reading {
    const char *provider;
    const char *name;
    const char *tags;
    const char *statistic;
    const char *unit;
    enum series_kind kind;
    bool is_from_meter;
    bool is_empty;        /* nothing was measured, which is not the same as a value of NAN */
    int64_t collected_at; /* for a Meter: when the round that gave it began */
    int64_t time;
    int64_t interval;
    double value; /* of a counter, the increase in the interval; NAN if it is empty */
    double total; /* of a counter, if it is known; or else NAN */
    double sum;   /* beside the count of a histogram: that of its measurements */
};

const char *series_kind_name(enum series_kind kind);

MUST_USE struct error *reading_rows_begin(struct table *table);

/* People get the latest value of its series, and programs the reading as it came. */
MUST_USE struct error *reading_rows_add(struct table *table, const struct reading *reading,
                                        const struct series *series);
