/* Picks events by name, process, thread, time and the values of their fields. */
#pragma once

#include "base/observer.h"
#include "model/catalog.h"

struct filter;

/* It starts out picking every event. It borrows the catalog. */
MUST_USE struct error *filter_create(const struct catalog *catalog, struct filter **filter);
void filter_destroy(struct filter *filter);

/* For CLEANUP. */
static inline void filter_cleanup(struct filter **filter)
{
    filter_destroy(*filter);
}

/*
 * These narrow it, before the first event is tested. A list is separated by commas, and an event
 * must fit some entry of each kind of list. What cannot be parsed is a usage error.
 */
MUST_USE struct error *filter_add_events(struct filter *filter, const char *globs);
MUST_USE struct error *filter_add_providers(struct filter *filter, const char *globs);
MUST_USE struct error *filter_add_pids(struct filter *filter, const char *numbers);
MUST_USE struct error *filter_add_tids(struct filter *filter, const char *numbers);

/* An expression that must hold. */
MUST_USE struct error *filter_add_condition(struct filter *filter, const char *expression);

/* Both ends are included. */
void filter_set_period(struct filter *filter, int64_t from, int64_t to);

/* Picks loss whatever the names and conditions, since any lost event might have fitted them. */
void filter_keep_loss(struct filter *filter);

MUST_USE struct error *filter_test(struct filter *filter, const struct event *event,
                                   bool *is_picked);

/* Quickly tests the leading events that are of another time or thread, and gives the next. */
const struct event *filter_pass_over(struct filter *filter, struct event_span events);

/* For a type of which an event was tested: whether none of it can be picked, or even counted. */
bool filter_rules_out(const struct filter *filter, const struct event_type *type);

/*
 * Only the events tell which names an application has, so call this after the last one. A name that
 * neither they nor the runtime know is a usage error that gives the nearest valid ones, or a
 * warning if events were picked all the same. Any other empty result is explained in a warning.
 */
MUST_USE struct error *filter_review(const struct filter *filter, struct observer *observer);
