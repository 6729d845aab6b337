/* A breakdown's weight by method. A recursive method counts once for each stack that it is in. */
#pragma once

#include "analysis/reports/breakdown.h"

/* Writes each method's self and total time. */
MUST_USE struct error *methods_write(const struct breakdown *breakdown, struct report *report,
                                     struct table *table);

/* A usage error, unless the report's options name a method of some stack. */
MUST_USE struct error *methods_check_choice(const struct report *report);

/* Writes the callers and callees of the methods that they name. */
MUST_USE struct error *methods_write_neighbours(const struct breakdown *breakdown,
                                                struct report *report, struct table *table);
