/* What a process says that it measures: the instruments of its Meters, and its EventCounters. */
#pragma once

#include "analysis/counters/selectors.h"
#include "base/buffer.h"
#include "base/intern.h"
#include "model/table.h"

enum {
    MAX_COUNTERS = 50000 /* instruments, and also series */
};

/* Its texts are never NULL. */
struct instrument {
    const char *provider;
    const char *name;
    const char *tags; /* of the Meter and of the instrument, which all of its series have */
    const char *unit;
    const char *description;
    enum series_kind kind;
    bool is_from_meter;
};

/* Zero-initialised, it is empty. */
struct instruments {
    VEC(struct instrument) all; /* in the order in which they were first met */
    struct interner keys;       /* of those */
    struct interner texts;
    struct interner names; /* pairs of a Meter's name and an instrument's */
    VEC(const char *) tags_by_name;
    struct map by_id; /* an index in `all`, plus one */
    struct buffer key;
};

void instruments_deinit(struct instruments *instruments);

/* Copies it, unless it is known or there is no room. The runtime's id for it may be 0, for none. */
MUST_USE struct error *instruments_add(struct instruments *instruments,
                                       const struct instrument *instrument, uint64_t id);

/* The tags of the Meter's instrument that a value came from; "" if there is no telling. */
const char *instruments_tags(struct instruments *instruments, const char *meter, const char *name,
                             uint64_t id);

/* A whole table of those that are selected. */
MUST_USE struct error *instruments_write(const struct instruments *instruments,
                                         const struct counter_selectors *selectors,
                                         struct table *table);
