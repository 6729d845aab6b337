/* Which events a recording is to have. */
#pragma once

#include "base/observer.h"
#include "capture/record/provider_list.h"
#include "clr/selection.h"
#include "model/catalog.h"

enum rundown_choice {
    RUNDOWN_AS_NEEDED,
    RUNDOWN_ALWAYS,
    RUNDOWN_ONLY_OPENING, /* for events that are shown as they come */
    RUNDOWN_NEVER,        /* and then nothing else is recorded for the sake of names either */
};

/* Set `observer` and what follows it, and leave the rest zero. */
struct plan {
    struct provider_list providers;
    struct clr_selection picked; /* events of the runtime, by name */
    VEC(const char *) helpers;   /* providers that may well stay silent */
    size_t given_count;          /* of the providers that came before the first profile */
    bool has_profile;
    bool profiles_need_names;
    bool samples_allocations;
    bool keeps_counters;
    bool follows_requests;
    bool follows_calls;
    bool has_kernel_events; /* which another feed brings */

    struct observer *observer;
    uint64_t buffer_bytes;
    enum rundown_choice rundown;
    bool blocking;
    bool without_stacks;
    bool has_agent;     /* whose events are kept, and whose frames are to have lines */
    bool without_guard; /* nothing is to be loaded into the process */
    bool is_unmasked;
};

void plan_deinit(struct plan *plan);

/*
 * Call these in this order, after any provider_list_parse(). As in dotnet-trace, the first to name
 * a provider decides its keywords and level; only "alloc", "requests" and events by name add to
 * them. Lists are separated by commas, and `level` may be NULL.
 */
MUST_USE struct error *plan_add_profiles(struct plan *plan, const char *names);
MUST_USE struct error *plan_add_keywords(struct plan *plan, const char *keywords,
                                         const char *level);
MUST_USE struct error *plan_add_events(struct plan *plan, const char *globs, bool must_match);

/* Adds all that a plan of profiles asks for, widening what is there. It borrows that plan's texts.
 */
MUST_USE struct error *plan_include(struct plan *plan, const struct plan *other);

static inline bool plan_is_empty(const struct plan *plan)
{
    return plan->providers.all.count == 0 && plan->picked.ids.count == 0 && !plan->has_profile;
}

/* Whether the user named the provider, and no profile brought it. */
bool plan_was_given(const struct plan *plan, const char *provider);

/* Notes it in the catalog, so that the trace remembers it. */
MUST_USE struct error *plan_mark(const struct plan *plan, struct catalog *catalog);

/* Whether the user asked for such events; and whether they belong in the file, for any reason. */
bool plan_wants(const struct plan *plan, const struct event_type *type);
bool plan_keeps(const struct plan *plan, const struct event_type *type);

/* Whether the names of all its events and fields can be checked before any has come. */
bool plan_has_only_known_events(const struct plan *plan);

/* Whether a runtime may send much that plan_keeps() does not. */
bool plan_needs_sifting(const struct plan *plan);

/* Whether frames are to have names; and whether even without the rundown at the end. */
bool plan_needs_names(const struct plan *plan);
bool plan_names_early(const struct plan *plan);

/* Whether events are to have stacks. */
bool plan_takes_stacks(const struct plan *plan);
