/*
 * What a recording says of itself: what was enabled, whether a process died under it, whether it
 * left one out, and whether it has a whole run.
 *
 * A mark is a type of OWN_PROVIDER that has no events. So it is in the catalog of whoever reads the
 * trace, passes through a merger, and means nothing to other readers.
 */
#pragma once

#include "model/catalog.h"

/* Some events of a provider: those of any of the keywords, or of all if 0, down to the level. */
struct event_range {
    const char *provider;
    uint64_t keywords;
    unsigned level;
};

enum {
    MAX_RANGES = 4 /* in a list of them, with its end */
};

enum coverage {
    COVERAGE_UNKNOWN,
    COVERAGE_OFF,
    COVERAGE_ON,
};

MUST_USE struct error *mark_enabled(struct catalog *catalog, struct event_range range);

/* Says that events were also chosen in a way that no range describes. */
MUST_USE struct error *mark_other_choices(struct catalog *catalog);
MUST_USE struct error *mark_death(struct catalog *catalog);

/* Says that the command started .NET processes that are not in the trace. */
MUST_USE struct error *mark_untraced(struct catalog *catalog);

/* Says that a command was recorded from its start until it ended by itself. */
MUST_USE struct error *mark_whole_run(struct catalog *catalog);

/* Whether any of the ranges was enabled. They end with one that has no provider. */
enum coverage marks_cover(const struct catalog *catalog, const struct event_range *ranges);
bool marks_show_death(const struct catalog *catalog);
bool marks_show_untraced(const struct catalog *catalog);
bool marks_show_whole_run(const struct catalog *catalog);

/* For the catalog: keeps a type if it is a mark that it lacks. */
MUST_USE struct error *marks_note(struct catalog *catalog, const struct event_type *type);
