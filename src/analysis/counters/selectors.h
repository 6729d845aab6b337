/* Counters as dotnet-counters takes them: [EventCounters\]PROVIDER[[NAME,...]],... */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "clr/providers.h"
#include "model/series.h"

/* One counter of a provider, or all of them. Either name may be a glob. */
struct counter_selector {
    const char *provider;
    const char *name; /* NULL for all */
    bool skips_meter;

    /* What has become of it. */
    bool was_heard;
    bool was_reported;
    struct series placeholder;
};

/* Zero-initialised, it is empty. Only globs overlap others, and all are in the user's order. */
struct counter_selectors {
    VEC(struct counter_selector) all;
    struct arena texts;
};

void counter_selectors_deinit(struct counter_selectors *selectors);

/* Adds to them. What is wrong with the text is a usage error. */
MUST_USE struct error *counter_selectors_parse(struct counter_selectors *selectors,
                                               const char *text);

/* Case does not matter. */
bool counter_selector_matches(const struct counter_selector *selector, const char *provider,
                              const char *name, bool is_from_meter);

/* The first that matches, or NULL. */
struct counter_selector *counter_selectors_find(const struct counter_selectors *selectors,
                                                const char *provider, const char *name,
                                                bool is_from_meter);

static inline bool is_glob(const char *name)
{
    return strpbrk(name, "*?");
}
