/*
 * The counters of a process, from both of its mechanisms. event_counters.h and meters.h feed it.
 * It keeps the recent values of each, and gives a row for each value that was selected.
 */
#pragma once

#include "analysis/counters/instruments.h"
#include "analysis/counters/reading.h"
#include "analysis/counters/selectors.h"
#include "base/buffer.h"
#include "base/intern.h"
#include "base/observer.h"

struct counter {
    struct series series;
    struct counter_selector *selector; /* NULL if it only serves the vitals */
    double scale;                      /* from its unit to its measure */
    uint32_t source;                   /* its selector and provider, among the `sources` */
    bool is_from_meter;
    bool was_heard;
    int64_t time; /* of its latest value */
};

typedef VEC(const struct series *) series_list;

/* Fill in `selectors`, set `observer`, and leave the rest zero. */
struct counters {
    struct counter_selectors selectors;
    struct observer *observer;
    struct table *table; /* may be NULL */

    /* If set, it gets every reading, and none is kept. */
    struct error *(*sink)(struct counters *counters, const struct reading *reading);

    uint64_t reading_count;
    VEC(struct counter *) all; /* by the id of their key */
    struct instruments instruments;
    struct interner sources;
    struct map meter_sources; /* those that are a Meter, which hides their EventCounters */
    struct interner keys;
    struct interner warnings;
    struct arena arena;
    struct buffer key;
};

void counters_deinit(struct counters *counters);

/* From now on the values that were selected go to this table too. The caller ends it. */
MUST_USE struct error *counters_begin_table(struct counters *counters, struct table *table);

/* Says whether this instrument of a Meter is selected. If so, it hides EventCounters. */
MUST_USE struct error *counters_claim(struct counters *counters, const char *meter,
                                      const char *name, bool *is_selected);

MUST_USE struct error *counters_add(struct counters *counters, const struct reading *reading);

/* Leaves a gap in the history of each series of a Meter that has had no value since then. */
void counters_note_gaps(struct counters *counters, int64_t since);

/* Says each thing once, since a process repeats itself at every interval. */
MUST_USE PRINTF_LIKE(2) struct error *counters_warn(struct counters *counters, const char *format,
                                                    ...);

/* Replaces the list with all that was selected, sorted. The series stay where they are. */
MUST_USE struct error *counters_list(const struct counters *counters, series_list *list);

/* Warns of each selector that has had no value, once. */
void counters_report_silence(struct counters *counters);
