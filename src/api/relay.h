/* Joins one call, or one trace, to the host's observer, which others may be using too. */
#pragma once

#include <clrlens/base.h>

#include "analysis/heap/builder.h"
#include "base/c_locale.h"
#include "base/observer.h"

struct relay {
    struct observer observer; /* for the core */
    const struct clrlens_observer *host;
    locale_t host_locale;          /* which its handler gets back; set it in each call */
    struct heap_progress progress; /* goes with each notice */
};

/* The host's observer may be NULL. */
struct relay relay_to(const struct clrlens_observer *host, locale_t host_locale);

/* For work that has nothing to tell. */
struct observer cancellation_of(const struct clrlens_observer *host);
