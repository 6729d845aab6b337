/* Counters as dotnet-counters takes them: [EventCounters\]PROVIDER[[NAME,...]],... */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/series.h"

#define RUNTIME_COUNTERS "System.Runtime"

/* One counter of a provider, or all of them. */
struct wish {
    const char *provider;
    const char *name; /* NULL for all */
    bool skips_meter;

    /* What has become of it. */
    bool has_meter; /* which then hides the EventCounters of the same provider */
    bool was_heard;
    bool was_reported;
    struct series stand_in;
};

/* Zero-initialised, it is empty. No two wishes overlap, and they are in the user's order. */
struct wishes {
    VEC(struct wish) all;
    struct arena texts;
};

void wishes_deinit(struct wishes *wishes);

/* Adds to them. What is wrong with the text is a usage error. */
MUST_USE struct error *wishes_parse(struct wishes *wishes, const char *text);

/* The wish for this counter, or NULL. Case does not matter. */
struct wish *wishes_find(const struct wishes *wishes, const char *provider, const char *name);
