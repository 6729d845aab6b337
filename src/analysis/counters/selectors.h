/* Counters as dotnet-counters takes them: [EventCounters\]PROVIDER[[NAME,...]],... */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/series.h"

#define RUNTIME_COUNTERS "System.Runtime"

/* One counter of a provider, or all of them. */
struct counter_selector {
    const char *provider;
    const char *name; /* NULL for all */
    bool skips_meter;

    /* What has become of it. */
    bool has_meter; /* which then hides the EventCounters of the same provider */
    bool was_heard;
    bool was_reported;
    struct series placeholder;
};

/* Zero-initialised, it is empty. No two selectors overlap, and they are in the user's order. */
struct counter_selectors {
    VEC(struct counter_selector) all;
    struct arena texts;
};

void counter_selectors_deinit(struct counter_selectors *selectors);

/* Adds to them. What is wrong with the text is a usage error. */
MUST_USE struct error *counter_selectors_parse(struct counter_selectors *selectors,
                                               const char *text);

/* The selector for this counter, or NULL. Case does not matter. */
struct counter_selector *counter_selectors_find(const struct counter_selectors *selectors,
                                                const char *provider, const char *name);
