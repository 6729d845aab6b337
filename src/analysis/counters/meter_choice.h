/*
 * Which Meters to ask a process for, as a list of METER or METER\INSTRUMENT. A runtime knows no
 * globs, or only prefixes, so the others are tried on the instruments that it tells of.
 */
#pragma once

#include "analysis/counters/counters.h"

/* Set the first two. */
struct meter_choice {
    const struct counters *counters;
    unsigned runtime_major;
    size_t tried_instruments;
    struct interner discovered;
};

void meter_choice_deinit(struct meter_choice *choice);

/* Those that can be asked for from the start. */
void meter_choice_append_known(const struct meter_choice *choice, struct buffer *names);

bool meter_choice_needs_discovery(const struct meter_choice *choice);

/* Those that globs have matched since the last call. */
MUST_USE struct error *meter_choice_append_new(struct meter_choice *choice, struct buffer *names);
