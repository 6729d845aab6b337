/* Events counted and summed in groups: by any columns or fields, and by periods of time. */
#pragma once

#include "base/observer.h"
#include "model/catalog.h"
#include "model/table.h"

struct summary;

/* It borrows the catalog. An `interval` of 0 makes no periods. */
MUST_USE struct error *summary_create(const struct catalog *catalog, int64_t interval,
                                      struct summary **summary);
void summary_destroy(struct summary *summary);

/* For CLEANUP. */
static inline void summary_cleanup(struct summary **summary)
{
    summary_destroy(*summary);
}

/* These take names as a condition does, separated by commas. All groups come before any sum. */
MUST_USE struct error *summary_group_by(struct summary *summary, const char *names);
MUST_USE struct error *summary_sum(struct summary *summary, const char *names);

/* If fields were named, an event that has none of them is left out. So is loss. */
MUST_USE struct error *summary_add(struct summary *summary, const struct event *event);

/*
 * A row for each group: in time order, and then the largest first. A name that no event could have
 * is a usage error that gives the nearest ones. It ends the adding.
 */
MUST_USE struct error *summary_report(struct summary *summary, struct observer *observer,
                                      struct table *table);
